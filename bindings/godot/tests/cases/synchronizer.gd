extends TestCase
## Properties follow the peer that has authority.

var _ada: TestWorld
var _crate: Crate


func _set_up() -> void:
	await start()
	_crate = server.add(TestWorld.CRATE, "Crate")
	server.player.grant(_crate.sync.entity, "*", {"play": true})
	_ada = await join("ada")


# How far Ada's crate moves in each frame, while the server's moves steadily and sends ten times a second.
func _steps() -> Array[float]:
	server.session.sync_rate = 10
	var steps: Array[float] = []
	for frame in 180:
		var before := _ada.prop("Crate").position.x
		_crate.position.x += server.get_process_delta_time()
		await t.frames(1)
		if frame >= 120:
			steps.append(_ada.prop("Crate").position.x - before)
	return steps


func test_smoothing_moves_a_node_between_states() -> void:
	await _set_up()
	var is_still := func(step: float) -> bool: return step == 0.0
	var steps := await _steps()
	t.check(steps.min() >= 0.0, "it never goes back")
	t.check(steps.filter(is_still).size() < 15, "it moves in most frames: %s" % [steps])
	_ada.prop("Crate").sync.smoothing = false
	t.check((await _steps()).filter(is_still).size() > 30, "without smoothing it rests in most")


func test_what_is_not_made_of_floats_jumps_and_its_setter_runs_once() -> void:
	await _set_up()
	server.session.sync_rate = 10
	var copy: Crate = _ada.prop("Crate")
	copy.healths.clear()
	for step in 60:
		_crate.position.x = step
		_crate.health = 100 if step < 30 else 0
		await t.frames(1)
	await t.until("it has arrived", _ada.is_at.bind("Crate", Vector3(59, 0, 0)))
	t.equal(copy.healths, [0] as Array[int], "the values that were set")


func test_a_teleport_is_not_blended() -> void:
	await _set_up()
	await _steps()
	_crate.position.x = 1000
	_crate.sync.teleport()
	var has_jumped := func() -> bool:
		var x := _ada.prop("Crate").position.x
		t.check(x < 100 or x > 999, "it is never on the way: %f" % x)
		return x > 999
	await t.until("it has jumped", has_jumped)


func test_a_2d_node_of_the_level_turns_the_short_way() -> void:
	await _set_up()
	server.session.sync_rate = 10
	var dial: Node2D = server.get_node("Level/Dial")
	var copy: Node2D = _ada.get_node("Level/Dial")
	dial.rotation = 2.5
	dial.position = Vector2(3, 4)
	dial.modulate = Color.RED
	await t.until("it has come", func() -> bool: return copy.rotation > 2.49 and copy.modulate == Color.RED)
	for _step in 60:
		dial.rotation = wrapf(dial.rotation + 0.02, -PI, PI)
		await t.frames(1)
		t.check(absf(copy.rotation) > 2.4, "it does not swing through 0: %f" % copy.rotation)
	await t.until("it has turned", func() -> bool: return absf(copy.rotation - dial.rotation) < 0.005)
	t.near(copy.position, dial.position, 0.002, "the position")


func test_authority_passes_with_the_last_state() -> void:
	await _set_up()
	var copy: Crate = _ada.prop("Crate")
	var heard: Array[bool] = []
	await round_trip(_ada)
	copy.sync.authority_changed.connect(func(is_held: bool) -> void: heard.append(is_held))
	copy.position.y = 50
	_crate.position.x = 7
	await t.frames(3)
	await t.done(_ada.player.request_authority(copy.sync.entity))
	t.equal([_crate.sync.has_authority(), copy.sync.has_authority()], [false, true], "who has it")
	t.near(copy.position, Vector3(7, 0, 0), 0.002, "where she starts")
	copy.position.z = 3
	await t.until("the server follows", server.is_at.bind("Crate", Vector3(7, 0, 3)))
	_ada.session.close()
	await t.until("the server has it back", _crate.sync.has_authority)
	t.check(server.is_at("Crate", Vector3(7, 0, 3)), "it stays where she left it")
	t.equal(heard, [true] as Array[bool], "the signal")


func test_a_correction_and_a_hook_move_the_holders_node() -> void:
	await _set_up()
	var entity := _crate.sync.entity
	await t.done(_ada.player.request_authority(entity))
	server.session.correct_state(entity, server.session.get_state(entity).merged({"position": Vector3.UP}, true))
	await t.until("she is corrected", _ada.is_at.bind("Crate", Vector3.UP))
	var fence := func(question: Dictionary) -> Dictionary:
		question.state.position = question.state.position.minf(10.0)
		return {"state": question.state}
	server.session.hook("validate_state", fence)
	_ada.prop("Crate").position.x = 99
	await t.until("she is put back", _ada.is_at.bind("Crate", Vector3(10, 1, 0)))


func test_a_state_sets_only_the_listed_properties() -> void:
	await _set_up()
	var entity := _crate.sync.entity
	_ada.prop("Crate").sync.free()
	await t.done(_ada.player.request_authority(entity))
	_ada.player.set_state(entity, {"pings": 5, "name": "Other", "position": "here", "health": 1})
	await t.until("it has come", func() -> bool: return _crate.health == 1)
	t.equal([_crate.pings, _crate.name, _crate.position], [0, &"Crate", Vector3.ZERO], "the rest")


func test_a_setter_may_free_nodes_or_close_the_session() -> void:
	await _set_up()
	var other: Crate = server.add(TestWorld.CRATE, "Other")
	await t.until("it has come", func() -> bool: return _ada.prop("Other") != null)
	_ada.prop("Crate").on_health = func() -> void:
		_ada.prop("Other").free()
		_ada.session.close()
	_crate.health = 1
	other.health = 1
	await t.until("it has closed", func() -> bool: return _ada.session.status() == "closed")


func test_a_property_that_cannot_go_is_named_once() -> void:
	await _set_up()
	_crate.anything = server
	await t.frames(5)
	t.logged("Crate/Sync: anything: a value of type Object")
	_crate.sync.properties = ["positoin"]
	await t.frames(2)
	t.logged('Crate has no property "positoin"')
	_crate.sync.properties = ["position"]
	_crate.position.x = 4
	await t.until("it is sent again", _ada.is_at.bind("Crate", Vector3(4, 0, 0)))


func test_a_mirrored_or_flattened_node_keeps_its_rotation() -> void:
	await _set_up()
	var copy := _ada.prop("Crate")
	for crate: Crate in [_crate, copy]:
		crate.sync.properties = ["rotation", "scale"]
	for scale: Vector3 in [Vector3(-1, 1, 1), Vector3(-1, -1, 2), Vector3.ZERO, Vector3(1, 0, 1), Vector3.ONE]:
		_crate.scale = scale
		_crate.rotation += Vector3(0.2, 0.5, 0.1)
		var is_alike := func(axis: int) -> bool: return copy.basis[axis].distance_to(_crate.basis[axis]) < 0.01
		await t.until("the bases agree at %s" % scale, func() -> bool: return [0, 1, 2].all(is_alike))


func test_a_rotation_is_sent_whatever_happens_to_the_scale() -> void:
	await _set_up()
	server.session.sync_rate = 0
	_crate.sync.properties = ["rotation"]
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var scales := [Vector3.ONE, Vector3(-1, -1, 2), Vector3(3, 0.5, 1), Vector3(1, -1, 1), Vector3.ONE, Vector3.ZERO]
	await t.frames(2)
	for step in 96:
		_crate.scale = scales[step / 4 % scales.size()]
		_crate.rotation += Vector3(random.randf(), random.randf(), random.randf()) * (3.0 if step % 4 == 2 else 0.1)
		await t.frames(1)
		var sent: Quaternion = server.session.get_state(_crate.sync.entity).rotation
		t.near(sent, Quaternion.from_euler(_crate.rotation), 0.01, "at the scale %s" % _crate.scale)


func test_a_resting_node_that_moves_without_authority_is_put_back() -> void:
	await _set_up()
	var ship := server.add(TestWorld.SHIP, "Ship")
	await round_trip(_ada)
	await t.frames(30)
	var copy: Crate = _ada.prop("Crate")
	copy.healths.clear()
	copy.health = 5
	copy.cargo.append(1)
	_ada.prop("Ship").position.y = 50
	await t.frames(5)
	t.equal([copy.healths, copy.cargo], [[5, 100] as Array[int], [] as Array[int]], "what was set")
	t.equal(_ada.prop("Ship").position, ship.position, "the position")


func test_a_node_that_moves_now_and_then_is_not_drawn_a_move_behind() -> void:
	await _set_up()
	var behind := 0
	for move in 7:
		_crate.position.x = move + 1
		await t.frames(30)
		behind += int(not _ada.is_at("Crate", _crate.position))
	t.check(behind < 3, "%d of 7 moves were not drawn before the next" % behind)


func test_a_state_that_a_script_sets_moves_the_servers_node() -> void:
	await _set_up()
	var setters := [server.session.correct_state, server.player.set_state, server.player.teleport]
	for place in setters.size():
		await t.frames(3)
		setters[place].call(_crate.sync.entity, {"position": Vector3(place, 1, 0)})
		await t.until("it has moved", server.is_at.bind("Crate", Vector3(place, 1, 0)))
