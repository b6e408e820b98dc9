extends TestCase
## Scenes appear and go on every peer.


func test_nested_scenes_reach_early_and_late_clients_with_their_state() -> void:
	# What is added before the start is spawned at the start.
	var ship := server.add(TestWorld.SHIP, "Ship", Vector3(5, 0, 0))
	server.add(TestWorld.CRATE, "Early", Vector3(1, 0, 0), ship.get_node("Hold"))
	await start()
	var ada := await join("ada")
	var spawned: Array[String] = []
	ada.spawner.spawned.connect(func(node: Node) -> void: spawned.append(String(node.name)))
	var second := server.add(TestWorld.SHIP, "Second")
	var crate: Crate = server.add(TestWorld.CRATE, "Early", Vector3.ZERO, second.get_node("Hold"))
	crate.position = Vector3(2, 0, 0)
	crate.cargo = [1, 2]
	second.get_node("Turret").rotation.y = 1.0
	t.equal(server.session.entity(crate.sync.entity).parent, server.session.entity_of(second), "the parent")
	for world: TestWorld in [ada, await join("bo")]:
		await has(world, "Second/Hold/Early")
		await has(world, "Ship/Hold/Early")
		t.near(world.prop("Ship/Hold/Early").position_when_ready, Vector3(1, 0, 0), 0.002, "in _ready")
		t.near(world.prop("Second/Hold/Early").position_when_ready, Vector3(2, 0, 0), 0.002, "in _ready")
		t.equal(world.prop("Second/Hold/Early").cargo, crate.cargo, "a typed array")
		t.equal(world.session.node_of(crate.sync.entity), world.prop("Second/Hold/Early"), "node_of")
		await t.until("the turret turns", func() -> bool: return world.prop("Second/Turret").rotation.y > 0.99)
		t.equal(world.prop_names(), ["Second", "Ship"], "the nodes")
	t.equal(spawned, ["Second"] as Array[String], "the signal")

	second.queue_free()
	await has(ada, "Second", false)
	t.equal(server.session.entities().size(), 6, "the level's three, and one ship's three")


func test_global_properties_are_set_before_ready() -> void:
	await start()
	var ada := await join("ada")
	for world: TestWorld in [server, ada]:
		world.props.position.x = 10
	server.add(TestWorld.BUOY, "Buoy", Vector3.UP)
	await has(ada, "Buoy")
	t.near(ada.prop("Buoy").position_when_ready, Vector3.UP, 0.002, "in _ready")


func test_names_agree_so_that_rpcs_arrive() -> void:
	await start()
	server.spawner.players_may_spawn = true
	var ada := await join("ada")
	ada.spawner.players_may_spawn = true
	for world: TestWorld in [server, server, ada, ada]:
		world.add(TestWorld.CRATE, "")
	var agree := func() -> bool:
		var is_same := func(crate: Crate) -> bool:
			return ada.prop(crate.name) != null and ada.prop(crate.name).sync.entity == crate.sync.entity
		return server.props.get_child_count() == 4 and server.props.get_children().all(is_same)
	await t.until("the names agree", agree)
	for crate: Crate in server.props.get_children():
		crate.ping.rpc()
	await round_trip(ada)
	t.equal(ada.props.get_children().map(func(crate: Crate) -> int: return crate.pings), [1, 1, 1, 1], "pings")


func test_only_listed_scenes_are_made() -> void:
	await start()
	var record: Dictionary = server.session.entity(server.add(TestWorld.CRATE, "Crate").sync.entity).props
	record.godot.scene = "res://scenes/level.tscn"
	server.player.spawn({"props": record})
	await fails(server, "not_found")
	t.equal(server.prop_names(), ["Crate"], "the nodes")


func test_a_client_drives_what_it_spawns_and_despawns_only_that() -> void:
	await start()
	server.spawner.players_may_spawn = true
	server.add(TestWorld.CRATE, "Theirs")
	var ada := await join("ada")
	ada.spawner.players_may_spawn = true
	var ship := ada.add(TestWorld.SHIP, "Ship")
	for step in 20:
		t.check(ship.get_node("Sync").has_authority(), "she has authority throughout")
		ship.position.x += 1
		await t.frames(1)
	await t.until("the server has every step", server.is_at.bind("Ship", Vector3(20, 0, 0)))
	ada.prop("Theirs").queue_free()
	ship.queue_free()
	await has(server, "Ship", false)
	await round_trip(ada)
	t.equal(server.prop_names(), ["Theirs"], "the server's nodes")
	t.equal(server.session.entities().size(), 4, "the entities")


func test_a_level_that_loads_late_or_again_gets_its_nodes() -> void:
	await start()
	server.add(TestWorld.CRATE, "Crate", Vector3.UP)
	var ada := new_world("ada")
	ada.get_node("Level").free()
	await connect_world(ada)
	for _load in 2:
		ada.add_child(TestWorld.LEVEL.instantiate())
		await t.until("the crate is there", ada.is_at.bind("Crate", Vector3.UP))
		t.equal(ada.animator.entity, server.animator.entity, "the figure's entity")
		ada.get_node("Level").free()
		await round_trip(ada)
	t.equal(server.prop_names(), ["Crate"], "the server's nodes")


func test_reloading_the_servers_level_loses_no_keys() -> void:
	await start()
	server.add(TestWorld.CRATE, "Plain")
	var keyed: int = server.add(TestWorld.CRATE, "Keyed").sync.entity
	var figure := server.animator.entity
	server.player.set_key(keyed, "x", 0, 1.0)
	server.animator.key()
	server.get_node("Level").free()
	server.add_child(TestWorld.LEVEL.instantiate())
	await t.frames(3)
	t.equal(server.prop_names(), ["Keyed"], "the nodes")
	t.equal([server.prop("Keyed").sync.entity, server.animator.entity], [keyed, figure], "the entities")
	t.check(server.get_node("Level/Dial/Sync").entity != 0, "a node with no keys has a new entity")
	t.equal(server.session.entities().size(), 4, "how many there are")


func test_a_node_keeps_its_entity_when_it_moves_to_another_spawner() -> void:
	await start()
	var ada := await join("ada")
	var hold := server.add(TestWorld.SHIP, "Ship").get_node("Hold")
	var crate: Crate = server.add(TestWorld.CRATE, "Crate")
	var entity := crate.sync.entity
	await has(ada, "Crate")
	crate.reparent(hold)
	await has(ada, "Ship/Hold/Crate")
	t.equal([crate.sync.entity, ada.prop("Ship/Hold/Crate").sync.entity], [entity, entity], "the entity")
	t.equal(ada.prop_names(), ["Ship"], "the nodes")


func test_undo_hiding_and_loading_make_and_free_nodes() -> void:
	await start({"dir": dir})
	var ada := await join("ada")
	var ship := server.add(TestWorld.SHIP, "Ship")
	var crate: int = server.add(TestWorld.CRATE, "Crate", Vector3.UP, ship.get_node("Hold")).sync.entity
	await has(ada, "Ship/Hold/Crate")
	t.equal(server.player.set_props(crate, 1).code, "conflict", "props that would lose the node")
	for is_visible: bool in [false, true]:
		server.session.set_visible(server.session.entity_of(ship), ada.player.id(), is_visible)
		await has(ada, "Ship/Hold/Crate", is_visible)
	ship.queue_free()
	await has(ada, "Ship", false)
	server.player.undo()
	await has(ada, "Ship/Hold/Crate")
	await t.done(server.player.save("level"))
	await t.done(server.player.load("level"))
	await t.until("there are two ships", func() -> bool: return ada.props.get_child_count() == 2)
	await round_trip(ada)
	t.equal(ada.prop_names(), server.prop_names(), "the names")
	for ship_name: String in ada.prop_names():
		t.check(ada.is_at(ship_name + "/Hold/Crate", Vector3.UP), "each has its crate")
	t.equal(server.session.entities().size(), 9, "the entities")


func test_the_servers_new_names_reach_every_peer() -> void:
	await start()
	var left := server.add(TestWorld.CRATE, "Left", Vector3.LEFT)
	var right := server.add(TestWorld.CRATE, "Right", Vector3.RIGHT)
	var ada := await join("ada")
	await has(ada, "Right")
	var copy := ada.prop("Left")
	left.name = "Spare"
	right.name = "Left"
	left.name = "Right"
	for world: TestWorld in [ada, await join("bo")]:
		await t.until("the names are swapped", world.is_at.bind("Right", Vector3.LEFT))
		await t.until("the names are swapped", world.is_at.bind("Left", Vector3.RIGHT))
	t.equal(ada.prop("Right"), copy, "the node")


func test_what_has_just_been_freed_causes_no_error() -> void:
	await start()
	var record: Dictionary = server.session.entity(server.add(TestWorld.CRATE, "Crate").sync.entity).props
	await t.frames(2)
	server.get_node("Level").free()
	await t.done(server.player.spawn({"props": record}))

	var session := KeystageSession.new()
	server.add_child(session)
	var player := session.player()
	session.free()
	t.equal(player.spawn().code, "closed", "a call after its session was freed")
