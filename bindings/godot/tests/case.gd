class_name TestCase
extends RefCounted
## Tests that run in one process. Each function whose name starts with [code]test_[/code] gets a server of its own.

const Harness := preload("res://harness.gd")

var t: Harness
var server: TestWorld
var dir: String

var _worlds: Array[TestWorld] = []


func run(harness: Harness, method: String) -> void:
	t = harness
	dir = t.scratch(method)
	server = new_world("server")
	server.listen()
	await call(method)
	await t.frames(1)
	for world in _worlds:
		t.equal(world.failures, [] as Array[String], "failures on " + world.name)
		world.session.close()
	for world in _worlds:
		var path := world.get_path()
		world.multiplayer.multiplayer_peer.close()
		world.free()
		t.set_multiplayer(null, path)
	await t.frames(1)
	t.check_log()


func new_world(world_name: String) -> TestWorld:
	_worlds.append(TestWorld.add_to(t, world_name))
	return _worlds[-1]


func start(options := {}) -> void:
	t.check(server.session.start(options), "the server starts")
	await t.frames(2)


func join(world_name: String) -> TestWorld:
	var world := new_world(world_name)
	await connect_world(world)
	return world


func connect_world(world: TestWorld) -> void:
	world.dial(server.port)
	world.session.start()
	await t.until(world.name + " is live", world.is_live)


## Waits until a world has a spawned node, or lacks it.
func has(world: TestWorld, path: String, is_there := true) -> void:
	var what := "%s %s %s" % [world.name, "has" if is_there else "lacks", path]
	await t.until(what, func() -> bool: return (world.prop(path) != null) == is_there)


## Waits for a failure that is expected.
func fails(world: TestWorld, code: String) -> void:
	await t.until("%s hears of %s" % [world.name, code], func() -> bool: return code in world.failures)
	world.failures.erase(code)


## Waits until the server has a client's messages so far, and that client has the server's.
func round_trip(world: TestWorld) -> void:
	await t.done(world.player.select([]))
	await t.frames(3)
