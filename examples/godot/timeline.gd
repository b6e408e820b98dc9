extends Control
## Shows everyone's keys, and moves the playhead that all players share.

const LAST_FRAME := 90

@export var session: KeystageSession
@export var animator: KeystageAnimator
@export var poser: Poser


func _process(_delta: float) -> void:
	queue_redraw()


func _gui_input(event: InputEvent) -> void:
	if event is InputEventMouse and event.button_mask & MOUSE_BUTTON_MASK_LEFT:
		_share(false, clampi(roundi(event.position.x / size.x * LAST_FRAME), 0, LAST_FRAME))


func _unhandled_key_input(event: InputEvent) -> void:
	if event.is_pressed() and (event as InputEventKey).keycode == KEY_SPACE:
		var playback: Variant = session.playback()
		_share(not (playback is Dictionary and playback.get("playing")), roundi(animator.frame))


func _draw() -> void:
	draw_rect(Rect2(Vector2.ZERO, size), Color(0, 0, 0, 0.35))
	var players := session.players()
	for key in session.keys(animator.entity, {"from": 0, "to": LAST_FRAME}):
		var row := (maxi(players.find(key.author), 0) % 3 + 1) / 4.0
		draw_circle(Vector2(_x_of(key.frame), size.y * row), 4.5, poser.color_of(key.author), true, -1.0, true)
	draw_line(Vector2(_x_of(animator.frame), 0), Vector2(_x_of(animator.frame), size.y), Color.WHITE, 2.0)


func _x_of(frame: float) -> float:
	return frame / LAST_FRAME * size.x


func _share(is_playing: bool, frame: int) -> void:
	if animator.entity != 0:
		var span := {"rate": animator.frame_rate, "from": 0, "to": LAST_FRAME, "loop": is_playing}
		poser.player.set_playback(span.merged({"playing": is_playing, "frame": frame}))
