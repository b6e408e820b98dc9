extends "res://harness.gd"
## Two processes in turn, by --role: one that frees keyed nodes and quits, and one that looks at what it saved.

## A world for each node that may leave the tree before the others.
const FIRST := {"session": "Session", "spawner": "Level/Spawner", "props": "Level/Props"}
const CRATES := ["Kept", "Freed", "Queued", "Taken", "PutBack", "Moved", "FreedOnExit", "QueuedOnExit"]


func _run() -> void:
	var worlds: Array[TestWorld] = []
	for world_name: String in FIRST:
		var world := TestWorld.add_to(self, world_name)
		world.put_first_to_leave(world.get_node(FIRST[world_name]))
		world.session.resume = true
		world.session.start({"dir": scratch(world_name)})
		await world.session.started
		worlds.append(world)
	await call("_" + argument("role"), worlds)


func _quitter(worlds: Array[TestWorld]) -> void:
	for world in worlds:
		var hold := world.add(TestWorld.SHIP, "Ship").get_node("Hold")
		for crate_name: String in CRATES:
			world.add_keyed(crate_name)
		for crate_name: String in ["Kept", "Freed"]:
			world.add_keyed(crate_name, hold)
		world.add_keyed("Cargo", world.add(TestWorld.SHIP, "Sunk").get_node("Hold"))
		_tidy_on_exit(world)
	await frames(2)
	# A timer fires after the sessions' last tick.
	await create_timer(0).timeout
	for world in worlds:
		for path: String in ["Freed", "Ship/Hold/Freed", "Sunk"]:
			world.prop(path).free()
		world.prop("Queued").queue_free()
		world.prop("Taken").reparent(world)
		world.prop("Moved").reparent(world.prop("Ship/Hold"))
		var crate := world.prop("PutBack")
		world.props.remove_child(crate)
		world.props.add_child.call_deferred(crate)
		equal(world.failures, [] as Array[String], "failures")


# One script frees nodes before any other node has left the tree, and another once the whole level has.
func _tidy_on_exit(world: TestWorld) -> void:
	var manager := Node.new()
	world.add_child(manager)
	manager.tree_exiting.connect(func() -> void: world.prop("FreedOnExit").free())
	manager.tree_exiting.connect(world.prop("QueuedOnExit").queue_free)
	var free_all := func() -> void:
		for node in world.props.get_children():
			node.free()
	world.get_node("Level").tree_exiting.connect(free_all)


func _next(worlds: Array[TestWorld]) -> void:
	for world in worlds:
		var kept := ["FreedOnExit", "Kept", "PutBack", "QueuedOnExit", "Ship"]
		equal(world.prop_names(), kept, "the nodes, with the %s first" % world.name)
		check(world.prop("Ship/Hold/Kept") != null, "the ship has the crate that was kept")
		check(world.prop("Ship/Hold/Moved") != null, "the ship has the crate that was moved")
		check(world.prop("Ship/Hold/Freed") == null, "the ship lacks the crate that was freed")
		equal(world.session.find("Cargo"), 0, "the cargo of the ship that was freed")
