extends TestCase
## Godot's values go in and come out as themselves.


func _samples() -> Array:
	var turned := Basis.from_euler(Vector3(0.3, -2.1, 1.2))
	var typed_array: Array[Vector2] = [Vector2(1, 2)]
	var typed_dictionary: Dictionary[String, int] = {"a": 1}
	var loosely_typed: Dictionary[Vector2i, Variant] = {Vector2i(1, 2): [1.5]}
	return [
		[true, false, 0, 1, -7, 1 << 53, (1 << 53) + 1, -9223372036854775807 - 1, 1.0, -0.0, 0.1, INF],
		["", "прыжок 🦘", &"name", ^"Arm/Hand:position"],
		[Vector2(0.1, -2), Vector2i(2147483647, -3), Vector3(0.1, 2, 3), Vector3i(1, 2, -3)],
		[Vector4(1, 2, 3, 0.1), Vector4i(1, 2, 3, 4), Color(0.1, 0.2, 3.0, 0.4)],
		[Quaternion(Vector3.UP, 4.0), Quaternion(1, 2, 3, 4), Plane(1, 2, 3, 4), Projection.IDENTITY],
		[Rect2(1, 2, 3, 4), Rect2i(1, 2, 3, 4), AABB(Vector3.ONE, Vector3.UP)],
		[turned, Basis(Vector3.UP, PI / 2), Basis.from_scale(Vector3.ZERO), Transform3D.IDENTITY],
		[Transform3D(turned.scaled_local(Vector3(2, -0.5, 7)), Vector3(1, 2, 3)), Transform3D.FLIP_X],
		[Transform2D(2.5, Vector2(3, -1), 0.0, Vector2(4, 5)), Transform2D.FLIP_X],
		[PackedByteArray([0, 255]), PackedInt64Array([1]), PackedStringArray(["a"])],
		[PackedFloat32Array([0.1]), PackedVector3Array([Vector3.UP]), PackedColorArray([Color.RED])],
		[[], [1, 1.0, "1", null, [[]]], typed_array, [] as Array[int]],
		[{}, {1: "a", 2: "b"}, {5: 1, "5": 1.0}, {"a": {"b": null}}, typed_dictionary, loosely_typed],
		[{"$type": "int", "value": 1.0}, {1.5: 1, null: 2, [1]: 3, Vector3(0.1, 0, 0): 4}],
	]


func test_values_come_back_as_themselves_through_a_client_and_a_save() -> void:
	await start({"dir": dir})
	var ada := await join("ada")
	var values := []
	for group: Array in _samples():
		values.append_array(group)
	var entity := ada.player.spawn({"name": "values", "props": values}).entity
	for frame in values.size():
		ada.player.set_key(entity, "value", frame, values[frame])
	await t.done(ada.player.save("values", {"entities": [entity]}))
	var loaded: int = (await t.done(server.player.load("values"))).entities["values"]
	for frame in values.size():
		# The text of a value shows every type in it, those of containers too.
		var wanted := var_to_str(values[frame])
		for got: Variant in [
			server.session.get_key(loaded, "value", frame),
			ada.session.get_key(entity, "value", frame),
			server.session.entity(loaded).props[frame]
		]:
			t.equal(got, values[frame], "a value")
			t.equal(var_to_str(got), wanted, "its types")


func test_any_turned_and_scaled_transform_is_exact_and_a_sheared_one_is_close() -> void:
	await start()
	var entity := server.player.spawn().entity
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var vector := func() -> Vector3: return Vector3(random.randfn(), random.randfn(), random.randfn())
	for round_number in 300:
		var angles: Vector3 = vector.call() * 2
		var turn := Basis.from_euler(angles if round_number % 2 else angles.round() * PI / 2)
		var exact := Transform3D(turn.scaled_local(vector.call() * 5), vector.call())
		var sheared := Basis(vector.call(), vector.call(), vector.call())
		server.player.set_pose(entity, 0, {"exact": exact, "sheared": sheared})
		t.equal(server.session.get_key(entity, "exact", 0), exact, "a transform")
		t.check(server.session.get_key(entity, "sheared", 0).is_equal_approx(sheared), "a sheared basis")


func test_values_blend_as_their_types_do() -> void:
	await start()
	var entity := server.player.spawn().entity
	var far := Transform3D(Basis(Vector3.UP, 3.0).scaled_local(Vector3(3, 1, 1)), Vector3(2, 0, 0))
	var far_2d := Transform2D(3.0, Vector2(2, 4))
	server.player.set_pose(entity, 0, {"int": 0, "color": Color.RED, "list": [Vector2.ZERO, "a"]})
	server.player.set_pose(entity, 4, {"int": 7, "color": Color.BLUE, "list": [Vector2(2, 4), "b"]})
	server.player.set_pose(entity, 0, {"3d": Transform3D.IDENTITY, "2d": Transform2D.IDENTITY})
	server.player.set_pose(entity, 4, {"3d": far, "2d": far_2d})
	var got := server.session.sample_all(entity, 1.0)
	t.equal(got["int"], 2, "an int")
	t.equal(got["color"], Color.RED.lerp(Color.BLUE, 0.25), "a colour")
	t.equal(got["list"], [Vector2(0.5, 1), "a"], "an array")
	var wanted := Transform3D.IDENTITY.interpolate_with(far, 0.25)
	for point: Vector3 in [Vector3.ZERO, Vector3.RIGHT, Vector3.UP, Vector3.BACK]:
		t.near(got["3d"] * point, wanted * point, 1e-3, "a Transform3D")
	t.near(got["2d"].x, Transform2D.IDENTITY.interpolate_with(far_2d, 0.25).x, 1e-3, "a Transform2D")


func test_an_int_and_a_float_blend() -> void:
	await start()
	var entity := server.player.spawn().entity
	for key: Array in [[0, 0], [10, 1.5], [20, 3]]:
		server.player.set_key(entity, "x", key[0], key[1])
	for sample: Array in [[0, 0], [5, 0.75], [10, 1.5], [15, 2.25], [20, 3]]:
		t.equal(server.session.sample(entity, "x", sample[0]), sample[1], "a sample")
		t.equal(server.session.sample_all(entity, sample[0]).x, sample[1], "one of all")


func test_what_cannot_go_is_named_and_changes_nothing() -> void:
	await start()
	var entity := server.player.spawn().entity
	var endless := []
	endless.append(endless)
	var cases := {
		'value["gear"][1]: a value of type Object': {"gear": [1, server]},
		"value: a value of type Callable": start,
		"value: a value of type Signal": server.ready,
		"value: a value of type RID": RID(),
		"value: a value of type Object": [] as Array[Node],
		"a key: a value of type Object": {server: 1},
		"nests deeper than max_depth": endless,
		"must not be null": null,
	}
	for message: String in cases:
		t.equal(server.player.set_key(entity, "x", 0, cases[message]).code, "misuse", message)
		t.logged(message)
	endless.clear()
	t.equal(server.session.keys(entity).size(), 0, "keys")
