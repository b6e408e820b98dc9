extends TestCase
## What the last frame before a close did is saved.

## A call of close, or a quit at which that node is the first to leave the tree.
enum Ending { CLOSE, SESSION, SPAWNER, PROPS }


func _prepare(world: TestWorld, ending: Ending) -> void:
	world.put_first_to_leave([world.session, world.session, world.spawner, world.props][ending])


func _resume(ending: Ending) -> void:
	_prepare(server, ending)
	server.session.resume = true
	server.session.start({"dir": dir.path_join(str(ending))})
	await t.until("it has started", func() -> bool: return server.animator.entity != 0)
	await t.frames(2)


func _end(world: TestWorld, ending: Ending) -> void:
	if ending == Ending.CLOSE:
		world.session.close()
	else:
		t.root.remove_child(world)
		for node in world.props.get_children():
			node.free()
		t.root.add_child(world)
	await t.frames(2)


# A quit comes after the end of the frame, where Godot frees what is queued.
func _queue_free(node: Node, ending: Ending) -> void:
	node.queue_free()
	if ending != Ending.CLOSE:
		node.free()


func test_nodes_that_were_added_renamed_moved_or_freed() -> void:
	for ending: Ending in Ending.values():
		await _resume(ending)
		for crate_name: String in ["Freed", "Queued", "Taken", "Old", "Moved"]:
			server.add(TestWorld.CRATE, crate_name)
		server.player.set_key(server.prop("Queued").sync.entity, "x", 0, 1.0)
		await t.frames(2)
		server.prop("Freed").free()
		server.prop("Old").name = "Renamed"
		var taken := server.prop("Taken")
		taken.reparent(server)
		_queue_free(server.prop("Queued"), ending)
		var hold := server.add(TestWorld.SHIP, "Ship", Vector3.UP).get_node("Hold")
		server.add(TestWorld.CRATE, "Cargo", Vector3.LEFT, hold)
		server.prop("Moved").reparent(hold)
		server.add(TestWorld.BUOY, "Buoy", Vector3.BACK)
		await _end(server, ending)
		if t.check(is_instance_valid(taken), "a node that was taken out stays"):
			taken.free()

		await _resume(ending)
		t.equal(server.prop_names(), ["Buoy", "Renamed", "Ship"], "the nodes after ending %d" % ending)
		t.check(server.prop("Ship/Hold/Moved") != null, "the moved one is in the ship")
		var places := {"Ship": Vector3.UP, "Ship/Hold/Cargo": Vector3.LEFT, "Buoy": Vector3.BACK}
		for path: String in places:
			t.check(server.is_at(path, places[path]), path + " is where it was added")
		await _end(server, Ending.CLOSE)


func test_a_clients_node_as_the_server_ends() -> void:
	for ending: Ending in Ending.values():
		await _resume(ending)
		server.spawner.players_may_spawn = true
		var ada := await join("ada%d" % ending)
		ada.spawner.players_may_spawn = true
		ada.add(TestWorld.CRATE, "Cargo", Vector3.UP, ada.add(TestWorld.RAFT, "Raft").get_node("Hold"))
		ada.add(TestWorld.CRATE, "Refused", Vector3.UP, _open_ship(ada).get_node("Hold"))
		# She sends them all in one frame, however busy the machine is.
		ada.session.configure({"tick_budget": 10})
		ada.session.notification(Node.NOTIFICATION_PROCESS)
		server.multiplayer.poll()
		await _end(server, ending)
		await _end(ada, Ending.CLOSE)
		ada.failures.clear()
		await fails(server, "denied")

		await _resume(ending)
		t.check(server.is_at("Raft/Hold/Cargo", Vector3.UP), "hers is there after ending %d" % ending)
		t.check(server.prop("Ship/Hold/Refused") == null, "the one that she may not have is not")
		await _end(server, Ending.CLOSE)


func test_a_players_import_as_the_server_ends() -> void:
	await _resume(Ending.CLOSE)
	var lamp := server.player.spawn({"name": "lamp"}).entity
	var save := await t.done(server.player.export({"entities": [lamp]}))
	server.player.despawn(lamp)
	server.session.add_player("cy")
	server.session.player("cy").import(save.data)
	await _end(server, Ending.CLOSE)
	await _resume(Ending.CLOSE)
	t.check(server.session.find("lamp") != 0, "it is in the scene")


func test_an_import_that_outlasts_the_first_second() -> void:
	await _resume(Ending.CLOSE)
	var file := await _file_of_lamps(3)
	_delay_first_spawn(true)
	server.session.add_player("cy")
	server.session.player("cy").import(file)
	t.check(server.session.close(), "the close")
	await _resume(Ending.CLOSE)
	t.check(server.session.find("lamp2") != 0, "it is in the scene")


func test_a_clients_spawns_that_are_unread_as_the_server_ends() -> void:
	await _resume(Ending.CLOSE)
	server.session.configure({"requests_per_second": 5})
	var ada := await join("ada")
	for number in 40:
		ada.player.spawn({"name": "lamp%d" % number})
		ada.session.notification(Node.NOTIFICATION_PROCESS)
	server.multiplayer.poll()
	t.check(server.session.close(), "the close")
	await _end(ada, Ending.CLOSE)
	t.logged("the server has not answered")
	ada.failures.clear()
	await _resume(Ending.CLOSE)
	t.check(server.session.find("lamp39") != 0, "the last is in the scene")


func test_an_import_as_a_hook_closes_the_server() -> void:
	await _resume(Ending.CLOSE)
	var file := await _file_of_lamps(3)
	server.session.hook("can_load", func(_question: Dictionary) -> bool: return server.session.close())
	server.session.add_player("cy")
	server.session.player("cy").import(file)
	await server.session.closed
	await t.frames(2)
	await _resume(Ending.CLOSE)
	t.check(server.session.find("lamp2") != 0, "it is in the scene")


func test_a_resume_that_outlasts_the_first_second() -> void:
	await _resume(Ending.CLOSE)
	var file := await _file_of_lamps(1)
	for number in 2000:
		server.player.spawn({"name": "old%d" % number})
	await _end(server, Ending.CLOSE)

	_delay_first_spawn(false)
	server.session.start({"dir": dir.path_join(str(Ending.CLOSE))})
	server.player.spawn({"name": "early"})
	server.session.add_player("cy")
	var refused := server.session.player("cy").import(file)
	await _end(server, Ending.CLOSE)
	t.check(not refused.is_ok(), "the import that used up the second is refused")
	server.failures.erase("denied")
	await _resume(Ending.CLOSE)
	for entity_name: String in ["old1999", "early"]:
		t.check(server.session.find(entity_name) != 0, entity_name + " is in the scene")


func test_a_keyed_node_that_is_freed_before_its_level_goes() -> void:
	await start()
	var hold := server.add(TestWorld.SHIP, "Ship").get_node("Hold")
	server.add_keyed("Freed")
	var moved := server.add_keyed("Moved", hold)
	await t.frames(2)
	moved.reparent(server.props)
	await t.frames(2)
	await t.create_timer(0).timeout
	server.prop("Freed").free()
	# The session has not ticked since.
	await t.process_frame
	server.get_node("Level").free()
	await t.frames(2)
	server.add_child(TestWorld.LEVEL.instantiate())
	await t.frames(2)
	t.equal(server.prop_names(), ["Moved"], "the nodes")


func _file_of_lamps(count: int) -> PackedByteArray:
	var lamps := []
	for number in count:
		lamps.append(server.player.spawn({"name": "lamp%d" % number}).entity)
	var save := await t.done(server.player.export({"entities": lamps}))
	lamps.map(server.player.despawn)
	return save.data


# Uses up the second in which a close goes on ticking.
func _delay_first_spawn(is_allowed: bool) -> void:
	var delays := [1100]
	var answer := func(_question: Dictionary) -> bool:
		if delays:
			OS.delay_msec(delays.pop_back())
		return is_allowed
	server.session.hook("can_spawn", answer)


# A ship whose hold is open only where it is added.
func _open_ship(world: TestWorld) -> Node:
	var ship := world.add(TestWorld.SHIP, "Ship")
	ship.get_node("Spawner").players_may_spawn = true
	return ship


func test_a_clients_node_as_the_client_ends() -> void:
	await start()
	server.spawner.players_may_spawn = true
	for ending: Ending in Ending.values():
		var ada := new_world("ada%d" % ending)
		_prepare(ada, ending)
		await connect_world(ada)
		ada.spawner.players_may_spawn = true
		ada.add(TestWorld.CRATE, "Freed")
		await round_trip(ada)
		_queue_free(ada.prop("Freed"), ending)
		ada.add(TestWorld.CRATE, "Crate%d" % ending)
		await _end(ada, ending)
		await has(server, "Crate%d" % ending)
		await has(server, "Freed", false)
		t.logged("the server has not answered")
		await fails(ada, "closed")
		ada.failures.clear()
