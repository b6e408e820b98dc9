extends "res://harness.gd"
## One of four processes, by --role: a server, two clients, and the server that follows when the first is killed.
##
## They keep in step through files in the folder --scratch, so that none relies on what is being tested.

const CRATES := 20
const LEFT_BY_ADA := Vector3(3, 4, 5)
const LEFT_BY_BO := Vector3(3, 9, 5)
const ARM := 1
const HEAD := 2

var _world: TestWorld


func _run() -> void:
	_world = TestWorld.add_to(self, "World")
	_world.session.player_name = argument("role")
	await call("_" + argument("role"))
	equal(_world.failures, [] as Array[String], "failures")
	check(_world.session.close(), "the close")


func _server() -> void:
	_world.listen()
	_world.session.start({"dir": scratch("saves")})
	for number in CRATES:
		_world.add(TestWorld.CRATE, "Crate%d" % number, Vector3(number, 0, 0))
	var hold := _world.add(TestWorld.SHIP, "Ship").get_node("Hold")
	_world.add(TestWorld.CRATE, "Cargo", Vector3.UP, hold)
	_world.player.grant(_world.prop("Crate0").sync.entity, "*", {"play": true})
	_world.player.grant(_world.animator.entity, "*", {"record": true, "save": true})
	tell("port", _world.port)

	await hear("ada has moved it")
	await until("the crate is where Ada left it", _world.is_at.bind("Crate0", LEFT_BY_ADA))
	_world.prop("Crate19").queue_free()
	await frames(2)
	tell("bo may join")
	await hear("ada has saved")
	await until("the crate is where Bo left it", _world.is_at.bind("Crate0", LEFT_BY_BO))
	equal(_world.chat, ["hello"] as Array[String], "the scene's own RPC")

	# This key is in no save, so only the journal can bring it back. That takes up to a second.
	_world.player.set_key(_world.animator.entity, "unsaved", 0, 42)
	await create_timer(2.0).timeout
	tell("digest", _world.session.digest())
	check_log()
	if check(_failures == 0 and _world.failures.is_empty(), "all is well before the kill"):
		tell("ready to be killed", OS.get_process_id())
		await create_timer(PATIENCE).timeout


func _restarted() -> void:
	# If two clients go in one frame, Godot's relay tries to tell one of the other, and logs an error.
	(_world.multiplayer as SceneMultiplayer).server_relay = false
	_world.listen(await hear("port"))
	_world.session.resume = true
	_world.session.start({"dir": scratch("saves")})
	await _world.session.started
	equal(_world.session.digest(), await hear("digest"), "the recovered scene")
	equal(_world.session.get_key(_world.animator.entity, "unsaved", 0), 42, "the unsaved key")
	_check_nodes()
	tell("server is back")
	await hear("ada is back")
	await hear("bo is back")
	equal(_world.session.get_key(_world.animator.entity, "offline", 0), "kept", "Ada's offline edit")
	await _check_takes()
	_world.prop("Crate1").position.y = 8
	tell("last digest", _world.session.digest())
	await hear("ada is done")
	await hear("bo is done")


func _ada() -> void:
	await _join()
	_world.say.rpc_id(1, "hello")
	equal(_world.props.get_child_count(), CRATES + 1, "the spawned nodes")
	var crate: Crate = _world.prop("Crate0")
	await done(_world.player.request_authority(crate.sync.entity))
	crate.position = LEFT_BY_ADA
	await _record("arm")
	tell("ada has moved it")

	await hear("bo was refused")
	await done(_world.player.release_authority(crate.sync.entity))
	tell("ada has let go")
	await hear("bo has recorded")
	await until("the crate is where Bo left it", _world.is_at.bind("Crate0", LEFT_BY_BO))
	await done(_world.player.save("duet", {"entities": [_world.animator.entity]}))
	tell("ada has saved")

	await hear("killed")
	_world.player.set_key(_world.animator.entity, "offline", 0, "kept")
	await _return()
	var loaded: int = (await done(_world.player.load("duet"))).entities["Figure"]
	await _check_takes()
	equal(_world.session.sample_pose(loaded, 5), _world.session.sample_pose(_world.animator.entity, 5), "the save")
	await done(_world.player.despawn(loaded))
	await _end()


func _bo() -> void:
	await hear("bo may join")
	await _join()
	_check_nodes()
	var crate: Crate = _world.prop("Crate0")
	near(crate.position_when_ready, LEFT_BY_ADA, 0.002, "where a late joiner first has the crate")
	equal((await _world.player.request_authority(crate.sync.entity).finished).code, "conflict", "while Ada has it")
	tell("bo was refused")
	await hear("ada has let go")
	await done(_world.player.request_authority(crate.sync.entity))
	crate.position.y += 5
	await _record("head")
	tell("bo has recorded")
	await _return()
	await _check_takes()
	await _end()


func _join() -> void:
	_world.dial(await hear("port"))
	_world.session.start()
	await until("it is live", _world.is_live)


# Turns a bone by a radian a second, for a third of a second.
func _record(bone: String) -> void:
	var angle := 0.0
	_world.figure.set_bone_pose_rotation(_world.figure.find_bone(bone), Quaternion.IDENTITY)
	_world.animator.record([bone])
	while _world.animator.frame < 10:
		await process_frame
		angle += _world.get_process_delta_time()
		_world.figure.set_bone_pose_rotation(_world.figure.find_bone(bone), Quaternion(Vector3.UP, angle))
	_world.animator.stop()
	await until("the take has landed", func() -> bool: return _world.session.stats().pending_edits == 0)


func _return() -> void:
	await hear("server is back")
	var before := [_world.player.id(), _world.prop("Ship/Hold/Cargo")]
	_world.dial(await hear("port"))
	await done(_world.player.select([]))
	equal([_world.player.id(), _world.prop("Ship/Hold/Cargo")], before, "the player and a node, after the kill")
	_check_nodes()


func _end() -> void:
	tell(argument("role") + " is back")
	var digest: String = await hear("last digest")
	await until("it has the server's scene", func() -> bool: return _world.session.digest() == digest)
	await until("nodes move again", _world.is_at.bind("Crate1", Vector3(1, 8, 0)))
	_world.session.close()
	tell(argument("role") + " is done")


func _check_nodes() -> void:
	equal(_world.props.get_child_count(), CRATES, "the spawned nodes")
	check(_world.is_at("Crate7", Vector3(7, 0, 0)), "a crate's place")
	check(_world.is_at("Ship/Hold/Cargo", Vector3.UP), "the nested crate's place")


func _check_takes() -> void:
	_world.animator.frame = 9
	await frames(2)
	for bone: int in [ARM, HEAD]:
		near(_world.figure.get_bone_pose_rotation(bone), Quaternion(Vector3.UP, 0.3), 0.01, "a recorded bone")
