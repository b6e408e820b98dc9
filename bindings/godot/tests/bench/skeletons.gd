extends "res://harness.gd"
## Plays one clip on many skeletons, with AnimationPlayer and with the animator. Run it with --fixed-fps 60.

const SKELETONS := 50
const BONES := 60
const KEYS := 300
const FRAMES := 120
const ROUNDS := 5


func _run() -> void:
	Engine.max_fps = 0
	var session := KeystageSession.new()
	root.add_child(session)
	session.start()
	var library := AnimationLibrary.new()
	library.add_animation("clip", _clip())
	var players: Array[AnimationPlayer] = []
	var animators: Array[KeystageAnimator] = []
	for _number in SKELETONS:
		players.append(AnimationPlayer.new())
		players[-1].add_animation_library("", library)
		_add_skeleton(players[-1])
		animators.append(KeystageAnimator.new())
		animators[-1].source = animators[0].entity
		_add_skeleton(animators[-1])
	await frames(2)
	await done(KeystageAnimation.from_animation(session, animators[0].entity, library.get_animation("clip"), ^"."))

	var times := {"idle": [], "godot": [], "keystage": []}
	for _round in ROUNDS:
		for system: String in times:
			for number in SKELETONS:
				players[number].active = system == "godot"
				players[number].play("clip")
				players[number].seek(number / 10.0)
				animators[number].active = system == "keystage"
				animators[number].frame = number * 3
				animators[number].play()
			await frames(5)
			var before := Cpu.seconds()
			await frames(FRAMES)
			times[system].append((Cpu.seconds() - before) / FRAMES / SKELETONS)
	for system: String in times:
		times[system].sort()
		times[system] = times[system][ROUNDS >> 1]

	players[-1].active = true
	players[-1].seek(animators[-1].frame / 30.0, true)
	for bone in BONES:
		var rotation_under := func(node: Node) -> Quaternion: return node.get_parent().get_bone_pose_rotation(bone)
		near(rotation_under.call(animators[-1]), rotation_under.call(players[-1]), 0.01, "the two play alike")
	tell("result", times)


func _add_skeleton(child: Node) -> void:
	var skeleton := Skeleton3D.new()
	for bone in BONES:
		skeleton.add_bone("bone%d" % bone)
		skeleton.set_bone_parent(bone, (bone - 1) >> 1)
	skeleton.add_child(child)
	root.add_child(skeleton, true)


# Every bone has a position and a rotation on every frame, as in a capture.
func _clip() -> Animation:
	var clip := Animation.new()
	clip.length = KEYS / 30.0
	for bone in BONES:
		var tracks := [clip.add_track(Animation.TYPE_POSITION_3D), clip.add_track(Animation.TYPE_ROTATION_3D)]
		for track: int in tracks:
			clip.track_set_path(track, ".:bone%d" % bone)
		for key in KEYS + 1:
			var wave := Vector3(sin(key * 0.11 + bone), sin(key * 0.07 + bone * 2), sin(key * 0.19 + bone * 3))
			clip.position_track_insert_key(tracks[0], key / 30.0, wave * 0.1)
			clip.rotation_track_insert_key(tracks[1], key / 30.0, Quaternion.from_euler(wave))
	return clip
