extends TestCase
## What the last frame before a close did is saved.

## A call of close, or a quit at which that node is the first to leave the tree.
enum Ending { CLOSE, SESSION, SPAWNER, PROPS }


# Children leave the tree in the reverse of the order in which they were added, wherever they are moved.
func _prepare(world: TestWorld, ending: Ending) -> void:
	var first: Node = [world.session, world.session, world.spawner, world.props][ending]
	t.root.remove_child(world)
	while first != world:
		var parent := first.get_parent()
		first.owner = null
		parent.remove_child(first)
		parent.add_child(first)
		first = parent
	t.root.add_child(world)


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
