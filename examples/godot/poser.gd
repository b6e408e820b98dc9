class_name Poser
extends Control
## Drags bones. The others see a drag through the player's presence, and letting go makes a key.

const COLORS: Array[Color] = [Color(1.0, 0.55, 0.25), Color(0.3, 0.75, 1.0), Color(0.5, 0.9, 0.4), Color(0.9, 0.5, 0.9)]
const REACH := 18.0

@export var session: KeystageSession
@export var figure: Figure
@export var animator: KeystageAnimator

var _held := ""
var _mouse := Vector2.ZERO
## From each player who is dragging to their bone.
var _dragged: Dictionary[String, String] = {}

@onready var player := session.player()


func _ready() -> void:
	# A drag is laid over the pose that the session's animator has set.
	process_priority = session.process_priority + 1


func _process(_delta: float) -> void:
	if _held:
		var camera := get_viewport().get_camera_3d()
		figure.aim(_held, camera.project_position(_mouse, camera.global_position.z))
		player.set_presence({"bone": _held, "rotation": figure.get_bone_pose_rotation(figure.find_bone(_held))})
	var before := _dragged.duplicate()
	_dragged.clear()
	for id in session.players():
		_show_drag(id, session.sample_presence(id))
	if _dragged != before:
		# Setting the frame poses every bone again, which takes back a drag that made no key.
		animator.frame = animator.frame
	queue_redraw()


func _gui_input(event: InputEvent) -> void:
	if event is InputEventMouse:
		_mouse = event.position
	if event is not InputEventMouseButton or event.button_index != MOUSE_BUTTON_LEFT:
		return
	if event.pressed and player.can("record", animator.entity):
		for bone_name in Figure.BONES:
			if handle_of(bone_name).distance_to(_mouse) < REACH:
				_held = bone_name
	elif _held:
		animator.key([_held])
		player.set_presence(false)
		_held = ""


func _draw() -> void:
	for bone_name in Figure.BONES:
		draw_circle(handle_of(bone_name), 5.0, Color(1, 1, 1, 0.8), true, -1.0, true)
	for id in _dragged:
		var handle := handle_of(_dragged[id])
		var label: String = session.player_info(id).get("name", "")
		draw_circle(handle, 11.0, color_of(id), true, -1.0, true)
		draw_string(get_theme_default_font(), handle + Vector2(-14, -18), label, 0, -1, 18, color_of(id))


func handle_of(bone_name: String) -> Vector2:
	return get_viewport().get_camera_3d().unproject_position(figure.tip_of(bone_name))


func color_of(id: String) -> Color:
	var place := session.players().find(id)
	return COLORS[place % COLORS.size()] if place >= 0 else Color.GRAY


# A presence is whatever its player set, so it is checked before it is used.
func _show_drag(id: String, drag: Variant) -> void:
	if drag is not Dictionary or drag.get("bone") is not String or drag.get("rotation") is not Quaternion:
		return
	if drag.bone in Figure.BONES and drag.rotation.normalized().is_normalized():
		_dragged[id] = drag.bone
		if drag.bone != _held:
			figure.set_bone_pose_rotation(figure.find_bone(drag.bone), drag.rotation.normalized())
