extends TestCase
## The server decides which nodes players may have, before any other peer makes one.

var _ada: TestWorld
var _bo: TestWorld
## The names of the nodes that have entered Bo's tree under Props.
var _made: Array[String] = []


# Both clients let players spawn, and the server does as it is told.
func _set_up(is_open: bool) -> void:
	await start({"dir": dir})
	var clock: Crate = server.add(TestWorld.CRATE, "Clock")
	_ada = await join("ada")
	_bo = await join("bo")
	await round_trip(_bo)
	server.spawner.players_may_spawn = is_open
	for world: TestWorld in [_ada, _bo]:
		world.spawner.players_may_spawn = true
	var note := func(node: Node) -> void:
		if node is Node3D and node.scene_file_path and _bo.props.is_ancestor_of(node):
			_made.append(String(node.name))
	_bo.tree_exiting.connect(t.node_added.disconnect.bind(note))
	t.node_added.connect(note)
	# Bo gets a frame between the server's two ticks, as another process does when the server stalls there.
	server.session.sync_rate = 0
	clock.on_read = func() -> void:
		_bo.multiplayer.poll()
		_bo.session.notification(Node.NOTIFICATION_PROCESS)


func _is_refused() -> void:
	await fails(server, "denied")
	await round_trip(_bo)
	t.equal(_made, [] as Array[String], "the nodes that he made")
	t.equal(server.prop_names(), ["Clock"], "the server's nodes")


func _clock_props() -> Dictionary:
	return server.session.entity(server.prop("Clock").sync.entity).props


func test_a_node_that_the_server_refuses_is_made_nowhere_else() -> void:
	await _set_up(false)
	_ada.add(TestWorld.CRATE, "Refused")
	await _is_refused()
	await has(_ada, "Refused", false)
	server.spawner.players_may_spawn = true
	_bo.spawner.players_may_spawn = false
	_ada.add(TestWorld.CRATE, "Allowed")
	await round_trip(_ada)
	await round_trip(_bo)
	t.equal(_made, ["Allowed"] as Array[String], "the nodes that he made, with no wait")


func test_nor_is_one_that_comes_by_new_props_or_by_a_load() -> void:
	await _set_up(false)
	var entity := _ada.player.spawn().entity
	await round_trip(_ada)
	_ada.player.set_props(entity, _clock_props())
	await _is_refused()

	server.player.set_key(server.prop("Clock").sync.entity, "x", 0, 1.0)
	var save := await t.done(server.player.export({"entities": [server.prop("Clock").sync.entity]}))
	var loaded := await t.done(_ada.player.import(save.data))
	await _is_refused()
	t.equal(server.session.keys(loaded.entities.values()[0]).size(), 1, "its keys")


func test_nor_is_a_scene_that_only_clients_list() -> void:
	await _set_up(true)
	server.spawner.scenes = [TestWorld.CRATE] as Array[PackedScene]
	_ada.add(TestWorld.RAFT, "Raft")
	await _is_refused()


func test_a_players_entity_cannot_take_the_place_of_a_node_of_the_level() -> void:
	await _set_up(true)
	var figure := server.animator.entity
	var copy := _ada.player.spawn({"props": _ada.session.entity(figure).props}).entity
	await t.done(_ada.player.set_key(copy, "x", 0, 1.0))
	await round_trip(_bo)
	t.equal([_ada.session.entity(copy).props, server.session.keys(copy).size()], [{}, 1], "its props and keys")
	for world: TestWorld in [server, _ada, _bo]:
		t.equal(world.animator.entity, figure, "the figure's entity")


func test_a_spawner_counts_though_it_comes_with_its_nodes() -> void:
	await _set_up(true)
	var raft := _ada.add(TestWorld.RAFT, "Raft")
	_ada.add(TestWorld.CRATE, "Cargo", Vector3.ZERO, raft.get_node("Hold"))
	await has(_bo, "Raft/Hold/Cargo")
	var entities := [_ada.session.entity_of(raft), _ada.prop("Raft/Hold/Cargo").sync.entity]
	var save := await t.done(_ada.player.export({"entities": entities}))
	raft.queue_free()
	await has(_bo, "Raft", false)
	await t.done(_ada.player.import(save.data))
	await has(_bo, "Raft/Hold/Cargo")


func test_a_spawner_that_a_script_opens_counts_from_the_start() -> void:
	await _set_up(true)
	for world: TestWorld in [server, _ada]:
		world.props.child_entered_tree.connect(
			func(ship: Node) -> void: ship.get_node("Spawner").players_may_spawn = true
		)
	_ada.add(TestWorld.CRATE, "Cargo", Vector3.ZERO, _ada.add(TestWorld.SHIP, "Ship").get_node("Hold"))
	await has(_bo, "Ship/Hold/Cargo")


func test_a_players_undo_brings_back_the_servers_node() -> void:
	await _set_up(false)
	var entity: int = server.add(TestWorld.CRATE, "Crate").sync.entity
	server.player.grant(entity, _ada.player.id(), {"manage": true})
	await round_trip(_ada)
	_ada.prop("Crate").queue_free()
	await has(server, "Crate", false)
	await t.done(_ada.player.undo())
	await round_trip(_bo)
	for world: TestWorld in [server, _ada, _bo]:
		t.equal(world.prop_names(), ["Clock", "Crate"], "the nodes")


func test_a_script_answers_can_spawn_first() -> void:
	await _set_up(true)
	var censor := func(question: Dictionary) -> Variant:
		if question.props.godot.name == "Bomb":
			return "no bombs"
		question.props.godot.name = "Toy"
		return {"props": question.props}
	server.session.hook("can_spawn", censor)
	_ada.add(TestWorld.CRATE, "Bomb")
	await fails(_ada, "denied")
	_ada.add(TestWorld.CRATE, "Gun")
	await has(_bo, "Toy")
	await has(_ada, "Toy")
	t.equal([_made, _ada.prop_names()], [["Toy"] as Array[String], ["Clock", "Toy"]], "the nodes")

	server.session.hook("can_spawn", Callable())
	server.spawner.players_may_spawn = false
	_ada.add(TestWorld.CRATE, "Refused")
	await fails(server, "denied")
