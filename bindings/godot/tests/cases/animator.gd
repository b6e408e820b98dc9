extends TestCase
## Recording and playing, and Godot's Animation beside them.

const ARM := 1
const HEAD := 2


func _turn(angle: float) -> Quaternion:
	return Quaternion(Vector3(1, 2, 3).normalized(), angle)


func test_a_skeleton_gets_a_rig_and_keeps_its_pose_until_it_has_keys() -> void:
	server.figure.set_bone_pose_rotation(HEAD, _turn(1))
	await start()
	var joint: Dictionary = server.session.entity(server.animator.entity).rig.joints[ARM]
	t.equal([joint.name, joint.parent, joint.rest.position], ["arm", "hip", Vector3(0.5, 0, 0)], "a joint")
	t.near(joint.rest.rotation, Quaternion(Vector3.BACK, PI / 2), 0.001, "its rest")
	t.equal(server.figure.get_bone_pose_rotation(HEAD), _turn(1), "the pose")
	t.equal(server.animator.key(["tail"]).code, "not_found", "a bone that it lacks")


func test_two_players_key_their_own_bones() -> void:
	await start()
	var ada := await join("ada")
	var bo := await join("bo")
	server.player.grant(server.animator.entity, ada.player.id(), {"record": true, "joints": ["arm"]})
	server.player.grant(server.animator.entity, bo.player.id(), {"record": true, "joints": ["head"]})
	for step: Array in [[ada, "arm", 0, 0.0], [ada, "arm", 10, 2.0], [bo, "head", 5, 0.5]]:
		var world: TestWorld = step[0]
		world.animator.frame = step[2]
		world.figure.set_bone_pose_rotation(world.figure.find_bone(step[1]), _turn(step[3]))
		await t.done(world.animator.key([step[1]]))
	t.equal((await ada.animator.key(["head"]).finished).code, "denied", "another's bone")
	await t.done(bo.player.set_playback({"playing": false, "frame": 5}))
	for world: TestWorld in [server, ada, bo]:
		world.animator.follow_playhead = true
		await round_trip(world)
		t.near(world.figure.get_bone_pose_rotation(ARM), _turn(1.0), 0.01, "the arm")
		t.near(world.figure.get_bone_pose_rotation(HEAD), _turn(0.5), 0.01, "the head")

	# Her unkeyed pose outlasts his edit of another bone.
	ada.figure.set_bone_pose_rotation(ARM, _turn(3))
	await t.done(bo.player.undo())
	await round_trip(ada)
	t.equal(ada.figure.get_bone_pose_rotation(ARM), _turn(3), "her pose")
	t.near(ada.figure.get_bone_pose_rotation(HEAD), Quaternion.IDENTITY, 0.01, "his undo")


func test_steady_motion_is_recorded_as_steady_and_plays_back() -> void:
	await start()
	var cart: Node3D = server.get_node("Level/Cart")
	var animator: KeystageAnimator = cart.get_node("Animator")
	var entity := animator.entity
	Engine.max_fps = 47
	animator.record()
	while animator.frame < 12:
		await t.frames(1)
		cart.position.x += 3.0 * server.get_process_delta_time()
	animator.stop()
	Engine.max_fps = 60
	for frame in 13:
		t.near(server.session.get_key(entity, "position", frame), Vector3(frame * 0.1, 0, 0), 1e-4, "a key")
	animator.play()
	await t.frames(5)
	t.near(cart.position.x, animator.frame * 0.1, 1e-4, "while it plays")
	t.check(animator.frame > 0, "it has moved on")
	await t.until("it has finished", func() -> bool: return not animator.is_playing())
	t.equal(animator.frame, float(server.session.entity(entity).to), "where it ends")
	server.player.undo()
	t.equal(server.session.keys(entity).size(), 0, "keys after one undo")


func test_a_loaded_take_plays_on_the_node_or_on_another() -> void:
	await start({"dir": dir})
	server.figure.set_bone_pose_rotation(HEAD, _turn(1))
	server.animator.key()
	await t.done(server.player.save("take"))
	var file: PackedByteArray = (await t.done(server.player.export({"format": "glb"}))).data
	server.session.close()
	await start({"dir": dir})
	for is_gltf: bool in [false, true]:
		server.figure.reset_bone_poses()
		if is_gltf:
			server.animator.source = (await t.done(server.player.import(file))).entities.values()[0]
		else:
			await t.done(server.player.load("take"))
		await t.frames(3)
		t.near(server.figure.get_bone_pose_rotation(HEAD), _turn(1), 0.01, "the head")


func test_an_animation_of_the_keys_plays_as_the_animator_does() -> void:
	await start()
	var entity := server.animator.entity
	for blend: String in ["linear", "step", "cubic", "eased"]:
		var ease_by := {"ease_in": 0.4, "ease_out": 0.3} if blend == "eased" else {}
		for frame: int in [0, 7, 20]:
			var poses := {"arm": {"rotation": _turn(frame * 0.1)}, "hip": {"position": Vector3(frame % 5, 1, 0)}}
			server.player.set_joints(entity, frame, poses, ease_by)
		server.player.set_joints(entity, 12, {"head": Transform3D(Basis(_turn(2)).scaled_local(Vector3(1, 2, 3)))})
		server.player.set_track(entity, "joints", {"blend": "linear" if blend == "eased" else blend})
		var animation := KeystageAnimation.to_animation(server.session, entity, ^"Figure")
		await _compare(animation, [0.0, 3.0, 8.0, 15.0, 20.0] + ([9.5] if blend == "linear" else []), blend)


func test_the_keys_of_an_animation_play_as_its_player_does() -> void:
	await start()
	var animation := Animation.new()
	animation.length = 1.0
	var tracks := [
		[Animation.TYPE_ROTATION_3D, "Figure:arm", Animation.INTERPOLATION_CUBIC, _turn],
		[Animation.TYPE_ROTATION_3D, "Figure:head", Animation.INTERPOLATION_NEAREST, _turn],
		[Animation.TYPE_POSITION_3D, "Figure:hip", Animation.INTERPOLATION_LINEAR, Vector3.UP.rotated],
		[Animation.TYPE_VALUE, "Cart:rotation", Animation.INTERPOLATION_LINEAR, Vector3.ONE.rotated],
	]
	for track: Array in tracks:
		var index := animation.add_track(track[0])
		animation.track_set_path(index, track[1])
		animation.track_set_interpolation_type(index, track[2])
		for time: float in [0.0, 0.25, 0.8]:
			var value: Variant = _turn(time * 3) if track[3] == _turn else track[3].call(Vector3.RIGHT, time * 3)
			animation.track_insert_key(index, time, value)
	var cart := server.session.entity_of(server.get_node("Level/Cart"))
	server.player.set_key(cart, "rotation", 99, Quaternion.IDENTITY)
	for loop_mode: Animation.LoopMode in [Animation.LOOP_NONE, Animation.LOOP_LINEAR]:
		animation.loop_mode = loop_mode
		await t.done(KeystageAnimation.from_animation(server.session, server.animator.entity, animation, ^"Figure"))
		await t.done(KeystageAnimation.from_animation(server.session, cart, animation, ^"Cart"))
		await _compare(animation, [0.0, 4.0, 7.0, 8.0, 23.0, 28.0], "loop mode %d" % loop_mode)
	t.equal(server.session.get_key(cart, "rotation", 99), null, "an old key")


func test_other_tracks_go_to_an_animation_and_back() -> void:
	await start()
	var entity := server.player.spawn().entity
	server.player.set_pose(entity, 0, {"modulate": Color.RED, "text": "a", "position": Vector3.UP})
	server.player.set_pose(entity, 9, {"modulate": Color.BLUE, "text": "b", "position": Vector3.ONE})
	server.player.set_track(entity, "text", {"blend": "step"})
	var copy := server.player.spawn().entity
	var animation := KeystageAnimation.to_animation(server.session, entity, ^".")
	await t.done(KeystageAnimation.from_animation(server.session, copy, animation, ^"."))
	t.equal(server.session.entity(copy).tracks, server.session.entity(entity).tracks, "the tracks")
	t.equal(server.session.sample_all(copy, 4), server.session.sample_all(entity, 4), "a sample")


func test_the_first_key_leaves_alone_a_bone_that_is_being_posed() -> void:
	server.figure.set_bone_pose_position(0, Vector3.ONE)
	await start()
	server.figure.set_bone_pose_rotation(ARM, _turn(1))
	server.player.set_joints(server.animator.entity, 0, {"head": {"rotation": _turn(2)}})
	await t.frames(3)
	t.equal(server.figure.get_bone_pose_rotation(ARM), _turn(1), "the posed bone")
	t.near(server.figure.get_bone_pose_rotation(HEAD), _turn(2), 0.01, "the keyed bone")
	t.equal(server.figure.get_bone_pose_position(0), Vector3.UP, "a bone that is neither")


func test_the_rig_follows_the_skeleton() -> void:
	await start()
	server.player.undo()
	server.figure.set_bone_pose_rotation(HEAD, _turn(1))
	await t.done(server.animator.key(["head"]))
	server.figure.add_bone("tail")
	await t.done(server.animator.key(["tail"]))
	server.get_node("Level").free()
	var level := TestWorld.LEVEL.instantiate()
	level.get_node("Figure").set_bone_rest(ARM, Transform3D(Basis(), Vector3.ONE))
	server.add_child(level)
	await t.frames(3)
	t.equal(server.figure.get_bone_pose_position(ARM), Vector3.ONE, "the new model's rest")
	t.near(server.figure.get_bone_pose_rotation(HEAD), _turn(1), 0.01, "the old key")


func test_a_mirrored_node_plays_as_it_was_keyed() -> void:
	await start()
	var cart: Node3D = server.get_node("Level/Cart")
	var animator: KeystageAnimator = cart.get_node("Animator")
	var bases: Array[Basis] = []
	for scale: Vector3 in [Vector3(-1, 1, 1), Vector3(-1, -1, 1), Vector3.ZERO, Vector3.ONE]:
		animator.frame = bases.size()
		cart.rotation = Vector3(0.2, 0.5, 0.1) * (bases.size() + 1)
		cart.scale = scale
		bases.append(cart.basis)
		animator.key()
	for frame in bases.size():
		animator.frame = frame
		await t.frames(2)
		t.check(cart.basis.is_equal_approx(bases[frame]), "the basis at %d" % frame)


func test_values_that_godot_blends_otherwise_agree_on_every_frame() -> void:
	await start()
	for ends: Array in [[true, false], ["abc", "wxyz"], [Rect2(0, 0, 1, 1), Rect2(9, 9, 5, 5)], [0, 1.5]]:
		var entity := server.player.spawn().entity
		var clip := Animation.new()
		clip.track_set_path(clip.add_track(Animation.TYPE_VALUE), ".:it")
		for end in 2:
			server.player.set_key(entity, "it", end * 10, ends[end])
			clip.track_insert_key(0, end / 3.0, ends[end])
		var made := KeystageAnimation.to_animation(server.session, entity, ^".")
		t.equal(made.value_track_interpolate(0, 7 / 30.0), server.session.sample(entity, "it", 7), "to Godot")
		await t.done(KeystageAnimation.from_animation(server.session, entity, clip, ^"."))
		t.equal(server.session.sample(entity, "it", 7), clip.value_track_interpolate(0, 7 / 30.0), "from Godot")


func test_a_skeletons_motion_scale_counts_both_ways() -> void:
	await start()
	server.figure.motion_scale = 2
	var clip := Animation.new()
	clip.track_set_path(clip.add_track(Animation.TYPE_POSITION_3D), "Figure:hip")
	clip.position_track_insert_key(0, 0, Vector3(1, 2, 3))
	await t.done(KeystageAnimation.from_animation(server.session, server.animator.entity, clip, ^"Figure"))
	await _compare(clip, [0.0], "from Godot")
	await _compare(KeystageAnimation.to_animation(server.session, server.animator.entity, ^"Figure"), [0.0], "to Godot")


# Plays an animation on a second level, with Godot's own player, and the server's keys on the first.
func _compare(animation: Animation, frames: Array, what: String) -> void:
	var level := TestWorld.LEVEL.instantiate()
	var player := AnimationPlayer.new()
	var library := AnimationLibrary.new()
	library.add_animation("take", animation)
	player.add_animation_library("", library)
	player.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_MANUAL
	level.add_child(player)
	t.root.add_child(level)
	player.play("take")
	var figure: Skeleton3D = level.get_node("Figure")
	figure.motion_scale = server.figure.motion_scale
	for frame: float in frames:
		player.seek(frame / 30.0, true)
		server.animator.frame = frame
		server.get_node("Level/Cart/Animator").frame = frame
		await t.frames(2)
		var at := "%s at %s" % [what, frame]
		for bone in 3:
			t.near(server.figure.get_bone_pose_position(bone), figure.get_bone_pose_position(bone), 1e-4, at)
			t.near(server.figure.get_bone_pose_rotation(bone), figure.get_bone_pose_rotation(bone), 0.01, at)
			t.near(server.figure.get_bone_pose_scale(bone), figure.get_bone_pose_scale(bone), 1e-4, at)
		t.near(server.get_node("Level/Cart").quaternion, level.get_node("Cart").quaternion, 0.01, at)
	level.free()
