extends "harness.gd"
## Runs in the example's project: two players side by side, with a mouse each. --picture=FILE saves what they see.

const SIZE := Vector2i(560, 560)


func _run() -> void:
	var ada := _add_player("Ada")
	var bo := _add_player("Bo")
	ada.host("Ada", "127.0.0.1", 0, scratch("takes"))
	bo.join("Bo", "127.0.0.1", ada.multiplayer.multiplayer_peer.host.get_local_port())
	var session: KeystageSession = bo.get_node("Session")
	var animator: KeystageAnimator = bo.get_node("Figure/Animator")
	await until("Bo may pose the figure", func() -> bool: return session.player().can("record", animator.entity))

	for step: Array in [
		[10, ada, "right_arm", Vector2(-60, 90)],
		[25, bo, "left_thigh", Vector2(90, -50)],
		[40, ada, "right_arm", Vector2(-20, -130)],
		[40, bo, "left_shin", Vector2(-90, 30)],
	]:
		await _scrub(step[1], step[0], [ada, bo])
		_mouse(step[1], await _drag(step[1], step[2], step[3]), false)
	await _scrub(ada, 55, [ada, bo])
	await until("there are four keys", func() -> bool: return session.keys(animator.entity).size() == 4)

	var ends := [await _drag(ada, "right_forearm", Vector2(70, -20)), await _drag(bo, "left_arm", Vector2(0, 45))]
	await until("each sees the other's drag", _agree.bind(ada, bo))
	check(bo.get_node("Figure").tip_of("right_forearm").y > 1.7, "Ada has raised the arm for Bo")
	if argument("picture"):
		await _save_picture([ada, bo])
	_mouse(ada, ends[0], false)
	_mouse(bo, ends[1], false)
	await until("there are six keys", func() -> bool: return session.keys(animator.entity).size() == 6)

	_press(bo, KEY_Z)
	await until("Bo's undo lands", func() -> bool: return session.keys(animator.entity).size() == 5)
	await until("both show it", _agree.bind(ada, bo))
	_press(bo, KEY_S)
	await until("Bo has saved", func() -> bool: return "saved" in bo.get_node("Status").text)
	_press(ada, KEY_SPACE)
	await until("it plays for Bo", func() -> bool: return animator.frame > 60)
	session.close()


func _add_player(player_name: String) -> Node:
	var view := SubViewport.new()
	view.name = player_name
	view.size = SIZE
	view.own_world_3d = true
	view.msaa_3d = Viewport.MSAA_4X
	view.render_target_update_mode = SubViewport.UPDATE_DISABLED
	root.add_child(view)
	view.notify_mouse_entered()
	set_multiplayer(SceneMultiplayer.new(), view.get_path())
	view.add_child(load("res://main.tscn").instantiate())
	return view.get_child(0)


func _mouse(game: Node, place: Vector2, is_pressed: bool) -> void:
	var event := InputEventMouseButton.new()
	event.button_index = MOUSE_BUTTON_LEFT
	event.button_mask = MOUSE_BUTTON_MASK_LEFT if is_pressed else 0
	event.pressed = is_pressed
	event.position = place
	game.get_viewport().push_input(event)


func _press(game: Node, key: Key) -> void:
	var event := InputEventKey.new()
	event.keycode = key
	event.pressed = true
	game.get_viewport().push_input(event)


func _scrub(game: Node, frame: int, games: Array[Node]) -> void:
	var timeline: Control = game.get_node("Timeline")
	for is_pressed: bool in [true, false]:
		_mouse(game, timeline.position + timeline.size * Vector2(frame / 90.0, 0.5), is_pressed)
	var is_there := func(each: Node) -> bool: return each.get_node("Figure/Animator").frame == frame
	await until("all are at frame %d" % frame, games.all.bind(is_there))
	await until("they show one pose", _agree.bindv(games))


# Gives where the mouse ends, with its button still down.
func _drag(game: Node, bone: String, by: Vector2) -> Vector2:
	var from: Vector2 = game.get_node("Poser").handle_of(bone)
	_mouse(game, from, true)
	var event := InputEventMouseMotion.new()
	event.button_mask = MOUSE_BUTTON_MASK_LEFT
	event.position = from + by
	game.get_viewport().push_input(event)
	await frames(3)
	return from + by


func _agree(one: Node, other: Node) -> bool:
	var figures: Array[Skeleton3D] = [one.get_node("Figure"), other.get_node("Figure")]
	var is_same := func(bone: int) -> bool:
		return distance(figures[0].get_bone_pose_rotation(bone), figures[1].get_bone_pose_rotation(bone)) < 0.5
	return range(figures[0].get_bone_count()).all(is_same)


func _save_picture(games: Array[Node]) -> void:
	const GAP := 6
	var picture := Image.create_empty(SIZE.x * 2 + GAP, SIZE.y, false, Image.FORMAT_RGB8)
	picture.fill(Color.WHITE)
	for place in games.size():
		var view: SubViewport = games[place].get_viewport()
		view.render_target_update_mode = SubViewport.UPDATE_ONCE
		await RenderingServer.frame_post_draw
		var image := view.get_texture().get_image()
		image.convert(Image.FORMAT_RGB8)
		picture.blit_rect(image, Rect2i(Vector2i.ZERO, SIZE), Vector2i(place * (SIZE.x + GAP), 0))
	equal(picture.save_png(argument("picture")), OK, "the picture")
