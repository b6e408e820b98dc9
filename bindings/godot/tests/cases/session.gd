extends TestCase
## The session's node: who a peer is, requests, signals, hooks and closing.


func test_the_scene_keeps_its_own_rpcs_and_raw_packets() -> void:
	await start()
	var raw: Array[PackedByteArray] = []
	server.multiplayer.peer_packet.connect(func(_peer: int, bytes: PackedByteArray) -> void: raw.append(bytes))
	var ada := await join("ada")
	ada.say.rpc_id(1, "hello")
	ada.multiplayer.send_bytes(PackedByteArray([7]), 1)
	await round_trip(ada)
	t.equal(server.chat, ["hello"] as Array[String], "the scene's RPC")
	t.equal(raw, [PackedByteArray([7])] as Array[PackedByteArray], "raw packets")


func test_a_player_is_their_secret_and_not_their_peer_id_or_name() -> void:
	server.multiplayer.server_relay = false
	await start()
	var ada := await join("ada")
	var id := ada.player.id()
	var entity := ada.player.spawn().entity
	await round_trip(ada)
	t.equal(server.session.player_of(ada.multiplayer.get_unique_id()), id, "player_of")
	t.equal(server.session.player_info(id).role, "user", "the role")
	t.check(ada.session.secret not in id, "the id hides the secret")

	# Someone else comes with Ada's name, on the peer id that she had.
	var peer_id := ada.multiplayer.get_unique_id()
	ada.multiplayer.multiplayer_peer.close()
	await t.until("ada has left", func() -> bool: return server.session.players().is_empty())
	var other := new_world("other")
	var connection := ENetConnection.new()
	connection.create_host(1)
	var link := connection.connect_to_host(TestWorld.LOOPBACK, server.port, 0, peer_id)
	var is_linked := func() -> bool:
		connection.service()
		return link.get_state() == ENetPacketPeer.STATE_CONNECTED
	await t.until("it connects", is_linked)
	var peer := ENetMultiplayerPeer.new()
	peer.create_mesh(peer_id)
	other.multiplayer.multiplayer_peer = peer
	peer.add_mesh_peer(1, connection)
	other.session.player_name = "ada"
	other.session.start()
	await t.until("it is live", other.is_live)
	t.equal(server.session.peer_of(other.player.id()), peer_id, "its peer id")
	t.equal((await other.player.despawn(entity).finished).code, "denied", "its despawn")

	ada.dial(server.port)
	await t.done(ada.player.rename(entity, "still mine"))
	t.equal(ada.player.id(), id, "her id after a reconnect")


func test_a_player_who_returns_takes_over_from_their_old_connection() -> void:
	await start()
	var ada := await join("ada")
	var again := new_world("again")
	again.session.secret = ada.session.secret
	await connect_world(again)
	t.equal(server.session.players(), PackedStringArray([ada.player.id()]), "players")
	ada.multiplayer.multiplayer_peer.close()
	await t.frames(10)
	await round_trip(again)


func test_identify_names_players_and_turns_peers_away() -> void:
	var names: Array[String] = ["", "@host", "steam:1"]
	server.session.identify = func(_peer: int) -> String: return names.pop_front()
	await start()
	var refused: Array[TestWorld] = []
	for world_name: String in ["nobody", "reserved"]:
		var left := names.size()
		refused.append(new_world(world_name))
		refused[-1].dial(server.port)
		refused[-1].session.start()
		await t.until("it is asked about", func() -> bool: return names.size() < left)
	t.logged("@host")
	t.equal((await join("ada")).player.id(), "steam:1", "the id")
	t.equal(server.session.players(), PackedStringArray(["steam:1"]), "players")
	for world in refused:
		t.equal(world.session.status(), "connecting", "one who was turned away")


func test_a_client_hears_only_the_server() -> void:
	await start()
	var ada := await join("ada")
	var bo := await join("bo")
	var noise := PackedByteArray()
	noise.resize(15000)
	var before: int = ada.session.stats().bytes_received
	bo.session.rpc_id(ada.multiplayer.get_unique_id(), "_keystage_reliable", noise)
	bo.say.rpc_id(ada.multiplayer.get_unique_id(), "sent")
	await t.until("it has come", func() -> bool: return not ada.chat.is_empty())
	await round_trip(ada)
	t.check(ada.session.stats().bytes_received - before < noise.size(), "the session was not given it")


func test_a_kicked_peer_leaves() -> void:
	await start()
	var ada := await join("ada")
	server.multiplayer.disconnect_peer(ada.multiplayer.get_unique_id())
	await t.until("she has left", func() -> bool: return server.session.players().is_empty())


func test_a_client_waits_for_a_server_that_starts_later() -> void:
	var ada := new_world("ada")
	ada.dial(server.port)
	ada.session.start()
	await t.frames(20)
	await start()
	await t.until("she is live", ada.is_live)


func test_events_are_signals() -> void:
	await start()
	var heard := {}
	for signal_name: String in ["joined", "spawned", "keys_changed", "state_changed", "stream_received", "left"]:
		server.session.connect(signal_name, func(...arguments: Array) -> void: heard[signal_name] = arguments)
	var ada := await join("ada")
	var id := ada.player.id()
	var entity := ada.player.spawn().entity
	await t.done(ada.player.set_key(entity, "x", 3, 1.0))
	await t.done(ada.player.request_authority(entity))
	ada.player.set_state(entity, {"hp": 5})
	await t.done(ada.session.stream([], "chat", PackedByteArray([1])))
	await t.until("the state has come", func() -> bool: return "state_changed" in heard)
	t.equal(server.session.get_state(entity), {"hp": 5}, "the state")
	ada.session.close()
	await t.until("she has left", func() -> bool: return "left" in heard)
	t.equal(heard.joined, [id], "joined")
	t.equal(heard.spawned, [entity, id, "spawn"], "spawned")
	var details := {"tracks": ["x"], "from": 3, "to": 3, "player": id, "cause": "set"}
	t.equal(heard.keys_changed, [entity, details], "keys_changed")
	t.equal(heard.stream_received, [id, "chat", PackedByteArray([1]), 0, 1], "stream_received")


func test_no_failure_is_silent_and_none_is_told_twice() -> void:
	await start()
	server.player.despawn(999)
	await fails(server, "not_found")
	t.equal(server.player.despawn(999).code, "not_found", "a refusal that is looked at")
	t.equal((await server.player.save("take").finished).code, "no_disk", "a refusal that is awaited")
	server.player.delete_keys(1, {"form": 3})
	t.logged('unknown option "form"; selection takes tracks')
	server.player.set_key(1, "x", 1 << 40, 1.0)
	t.logged("frame is out of range")
	t.equal(server.session.sample(999, "x", 0), null, "a read of what is not there")
	t.equal(server.session.start(), false, "a second start")
	t.logged("started already")
	await t.frames(3)
	server.session.close()
	t.equal(server.session.start({"max_messag": 100}), false, "a start with a bad option")
	t.logged("max_messag")
	t.equal((await server.player.undo().finished).code, "closed", "an edit after a close")


func test_edits_of_keys_reach_the_session() -> void:
	await start()
	var player := server.player
	var entity := player.spawn().entity
	var frames_of := func() -> Array:
		return server.session.keys(entity).map(func(key: Dictionary) -> int: return key.frame)
	var write := func(is_kept: bool) -> bool:
		for frame: int in [0, 1, 4]:
			player.set_key(entity, "x", frame, Vector3(frame, 0, 0))
		return is_kept
	t.equal(player.batch(write.bind(false)).code, "cancelled", "a batch that does not return true")
	t.equal(frames_of.call(), [], "its keys")
	player.batch(write.bind(true))
	player.reverse(entity, {})
	player.stretch(entity, {}, {"scale": 2})
	player.move_keys(entity, {"from": 6}, {"by": 1})
	player.copy_keys(entity, {"frames": PackedInt32Array([0])}, {"to": [20]})
	player.delete_keys(entity, {"frames": [9]})
	player.offset(entity, {}, {"move": Vector3.UP})
	t.equal(frames_of.call(), [0, 7, 20], "the frames")
	t.equal(server.session.get_key(entity, "x", 20), Vector3(4, 1, 0), "a key")
	player.undo()
	t.equal(server.session.get_key(entity, "x", 20), Vector3(4, 0, 0), "after an undo")


func test_hooks_may_call_the_session_and_only_true_allows() -> void:
	var answers: Array = [true, false, "not now", null]
	var judge := func(question: Dictionary) -> Variant:
		server.player.set_key(question.entity, "asked", question.frame, server.session.digest())
		server.session.sync_rate = 30
		return answers[question.frame]
	server.session.hook("can_keyframe", judge)
	await start()
	server.session.add_player("local")
	var ada := await join("ada")
	for player: KeystagePlayer in [ada.player, server.session.player("local")]:
		var entity := player.spawn().entity
		var messages := []
		for frame in answers.size():
			messages.append((await player.set_key(entity, "x", frame, 1.0).finished).message)
		var refusal := "the server's rules refuse the keys"
		t.equal(messages, ["", refusal, "not now", refusal], "the answers")
		t.equal(server.session.entity(entity).tracks.asked.keys, 4, "the hook's own keys")


func test_a_hook_may_close_the_session() -> void:
	await start()
	server.session.add_player("local")
	server.session.hook("can_keyframe", func(_question: Dictionary) -> bool: return server.session.close())
	var player := server.session.player("local")
	await player.set_key(player.spawn().entity, "x", 0, 1.0).finished
	await t.until("it is closed", func() -> bool: return server.session.status() == "closed")


func test_a_handler_may_close_the_session_and_start_it_again() -> void:
	await start({"dir": dir})
	server.player.set_key(server.player.spawn({"name": "kept"}).entity, "x", 0, 1.0)
	await t.done(server.player.save("take"))
	t.check(server.session.close(), "the close")
	t.check(server.session.start({"dir": dir}), "the start")
	await t.done(server.player.load("take", {"only": "kept"}))
	t.equal(server.session.sample(server.session.find("kept"), "x", 0), 1.0, "the key")


func test_a_handler_may_take_the_level_and_the_session_out_and_put_them_back() -> void:
	await start()
	await t.done(server.player.select([]))
	t.root.remove_child(server)
	t.root.add_child(server)
	await start()
	t.check(server.animator.entity != 0, "the level's nodes have found the session")


func test_leaving_the_tree_saves_the_spawned_nodes() -> void:
	await start({"dir": dir})
	server.add(TestWorld.CRATE, "Crate", Vector3.UP)
	await t.frames(2)
	t.root.remove_child(server)
	var next := new_world("next")
	next.session.resume = true
	next.session.start({"dir": dir})
	await next.session.started
	t.check(next.is_at("Crate", Vector3.UP), "the crate is back when the session has started")
	t.equal(next.session.entities().size(), 4, "the entities")
	t.root.add_child(server)


func test_a_file_reaches_the_players_who_accept_it() -> void:
	await start({"dir": dir})
	server.player.set_key(server.player.spawn().entity, "x", 0, 1.0)
	await t.done(server.player.save("take"))
	var ada := new_world("ada")
	ada.dial(server.port)
	ada.session.start({"dir": dir + "_ada"})
	ada.session.accept_files({"folder": "inbox"})
	var paths: Array[String] = []
	ada.session.file_received.connect(func(_from: String, path: String, _bytes: int) -> void: paths.append(path))
	await t.until("she is live", ada.is_live)
	var bo := await join("bo")
	var sent := await t.done(server.session.send_file(server.session.players(), "take.dat"))
	t.equal(sent.failed.keys(), [bo.player.id()], "who lacks it")
	await t.until("she is told", func() -> bool: return not paths.is_empty())
	t.equal(FileAccess.get_md5(dir + "_ada/" + paths[0]), FileAccess.get_md5(dir + "/take.dat"), "her file")
	var stream := ada.session.stream([], "chat", PackedByteArray([1]))
	ada.session.cancel(stream)
	t.equal((await stream.finished).code, "cancelled", "a stream that was called off")


func test_the_other_calls_reach_the_session() -> void:
	await start({"dir": dir})
	var ada := await join("ada")
	var id := ada.player.id()
	var entity := server.player.spawn({"name": "lamp", "state": 1.5}).entity
	server.player.set_rig(entity, {"frame_rate": 24, "joints": [{"name": "a", "rest": Transform3D.FLIP_X}]})
	server.player.set_track(entity, "cue", {"blend": "event"})
	for frame in 5:
		server.player.set_pose(entity, frame, {"x": float(frame), "cue": frame})
	await t.done(server.player.reduce(entity, {}, {"error": 0.01}))
	t.equal(server.session.keys(entity, {"tracks": ["x"]}).size(), 2, "reduce")
	t.equal(server.player.events_between(entity, 0.5, 1.5)[0].value, 1, "events_between")
	t.equal(server.session.sample_pose(entity, 0).a.scale, -Vector3.ONE, "a mirrored rest pose")
	await t.done(server.player.transfer(entity, id))
	await t.until("it is hers", ada.player.can.bind("manage", entity))
	t.equal(ada.session.entities({"owner": id}), PackedInt64Array([entity]), "entities")
	t.equal(ada.session.sample_state(entity), 1.5, "the state of a spawn")
	await t.done(ada.player.save("take"))
	t.equal(
		(await t.done(ada.player.list_saves())).saves.any(func(it: Dictionary) -> bool: return it.owner == id),
		true,
		"list_saves"
	)
	t.equal((await t.done(ada.player.save_info("take"))).entities[0].name, "lamp", "save_info")
	var version: int = (await t.done(ada.player.versions({"save": "take"}))).versions[0].version
	await t.done(ada.player.delete_save("take"))
	t.equal((await t.done(ada.player.load_version(version))).entities.keys(), ["lamp"], "load_version")

	var crate: int = server.add(TestWorld.CRATE, "Far").sync.entity
	server.session.set_location(crate, Vector3(100, 0, 0))
	for radius: float in [200.0, 10.0]:
		server.session.set_interest(id, Vector3.ZERO, radius)
		await t.until("interest counts", func() -> bool: return (ada.prop("Far") != null) == (radius > 100))


func test_a_paused_game_goes_on_syncing() -> void:
	await start()
	t.paused = true
	await round_trip(await join("ada"))
	t.paused = false
