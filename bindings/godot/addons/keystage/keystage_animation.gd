class_name KeystageAnimation
extends RefCounted
## Converts between an entity's keys and Godot's [Animation].
##
## Keys that play alike on both sides are copied. Any other curve gets a key on every frame.

## The frames in a second of an entity whose rig does not say.
const DEFAULT_FRAME_RATE := 30.0

const _JOINTS := "joints"
const _PARTS: Dictionary[String, Animation.TrackType] = {
	"position": Animation.TYPE_POSITION_3D,
	"rotation": Animation.TYPE_ROTATION_3D,
	"scale": Animation.TYPE_SCALE_3D,
}
const _PART_TYPES: Dictionary[String, Variant.Type] = {
	"position": TYPE_VECTOR3, "rotation": TYPE_QUATERNION, "scale": TYPE_VECTOR3
}
# Between two values of one of these types, Godot and Keystage blend alike.
const _BLENDED_TYPES: Array[Variant.Type] = [
	TYPE_INT,
	TYPE_FLOAT,
	TYPE_VECTOR2,
	TYPE_VECTOR2I,
	TYPE_VECTOR3,
	TYPE_VECTOR3I,
	TYPE_VECTOR4,
	TYPE_COLOR,
	TYPE_QUATERNION,
	TYPE_BASIS,
	TYPE_TRANSFORM2D,
	TYPE_TRANSFORM3D,
]

# A key's time may be this far from a whole frame, in frames, and count as on it.
const _SLACK := 0.01


## Makes an animation of an entity's keys, or gives null if there is no such entity.
## [param target] is the path to its node from the root of the [AnimationPlayer].
static func to_animation(session: KeystageSession, entity: int, target: NodePath) -> Animation:
	var about := session.entity(entity)
	if about.is_empty():
		return null
	var rate := _frame_rate(about)
	var first: int = 0 if about.from == null else mini(about.from, 0)
	var motion_scale := _motion_scale(session, entity)
	var animation := Animation.new()
	animation.step = 1.0 / rate
	animation.length = maxf(0.0 if about.to == null else (about.to - first) / rate, 0.001)
	for track: String in about.tracks:
		var settings: Dictionary = about.tracks[track]
		if settings.loop:
			animation.loop_mode = Animation.LOOP_LINEAR
		if settings.blend == "event" or (settings.per_joint and track != _JOINTS):
			push_warning("Keystage: the track %s has no form in an Animation" % track)
			continue
		var indices: Dictionary[String, int] = {}
		var values := _read_track(session, entity, track, settings.blend)
		var blend: String = settings.blend
		if blend != "step" and not settings.per_joint and not _blend_alike(values.values()):
			values = _read_changes(session, entity, track, values.keys())
			blend = "step"
		for frame: int in values:
			for channel: Array in _channels(target, track, settings.per_joint, values[frame]):
				var key := "%s %d" % [channel[0], channel[1]]
				if key not in indices:
					indices[key] = _add_track(animation, channel[0], channel[1], blend)
				if settings.per_joint and channel[1] == Animation.TYPE_POSITION_3D:
					channel[2] /= motion_scale
				animation.track_insert_key(indices[key], (frame - first) / rate, channel[2])
	return animation


## Replaces an entity's keys by those that an animation has for one node, as one edit.
## Tracks that the animation lacks stay. For bones, the entity needs a rig that has them.
static func from_animation(
	session: KeystageSession, entity: int, animation: Animation, target: NodePath, player: KeystagePlayer = null
) -> KeystageRequest:
	var author := player if player else session.player()
	var about := session.entity(entity)
	var rate := _frame_rate(about)
	# From each track's name to its frames, and from each of those to its value.
	var tracks: Dictionary[String, Dictionary] = {}
	var stepped: Array[String] = []
	for index in animation.get_track_count():
		var path := animation.track_get_path(index)
		var is_used := animation.track_is_enabled(index) and animation.track_get_key_count(index) > 0
		if is_used and _node_of(path) == _node_of(target):
			_take_track(animation, index, rate, tracks, stepped)
	var motion_scale := _motion_scale(session, entity)
	for poses: Dictionary in tracks.get(_JOINTS, {}).values():
		for pose: Dictionary in poses.values():
			if "position" in pose:
				pose.position *= motion_scale

	var write := func() -> bool:
		for track in tracks:
			if track in about.get("tracks", {}):
				author.delete_keys(entity, {"tracks": [track]})
			var frames := tracks[track].keys()
			frames.sort()
			for frame: int in frames:
				if track == _JOINTS:
					author.set_joints(entity, frame, tracks[track][frame])
				else:
					author.set_key(entity, track, frame, tracks[track][frame])
			author.set_track(entity, track, {"blend": "step" if track in stepped else "linear"})
		return true
	if tracks.is_empty():
		push_warning("Keystage: the animation has no keys for %s" % target)
	return author.batch(write)


static func _frame_rate(about: Dictionary) -> float:
	var rig: Variant = about.get("rig")
	return rig.frame_rate if rig != null and rig.frame_rate != null else DEFAULT_FRAME_RATE


# What an AnimationPlayer multiplies the positions of the entity's bones by.
static func _motion_scale(session: KeystageSession, entity: int) -> float:
	var skeleton := session.node_of(entity) as Skeleton3D
	return skeleton.motion_scale if skeleton else 1.0


static func _blend_alike(values: Array) -> bool:
	return values.all(
		func(it: Variant) -> bool: return typeof(it) in _BLENDED_TYPES and typeof(it) == typeof(values[0])
	)


static func _node_of(path: NodePath) -> String:
	return String(path.get_concatenated_names()).simplify_path().trim_prefix(".")


# From frames to the values that an Animation needs there.
static func _read_track(
	session: KeystageSession, entity: int, track: String, blend: String
) -> Dictionary[int, Variant]:
	var keys := session.keys(entity, {"tracks": [track]})
	var is_eased := func(key: Dictionary) -> bool: return key.ease_in > 0.0 or key.ease_out > 0.0
	var values: Dictionary[int, Variant] = {}
	if keys.is_empty():
		return values
	if blend == "step" or (blend == "linear" and not keys.any(is_eased)):
		for key in keys:
			values[key.frame] = session.get_key(entity, track, key.frame)
	else:
		for frame: int in range(keys[0].frame, keys[-1].frame + 1):
			values[frame] = session.sample(entity, track, frame)
	return values


# The same for a track that Godot must not blend: each value that it has on a whole frame, when that first comes.
static func _read_changes(
	session: KeystageSession, entity: int, track: String, keyed: Array
) -> Dictionary[int, Variant]:
	var values: Dictionary[int, Variant] = {}
	var last: Variant = null
	for frame: int in range(keyed[0], keyed[-1] + 1):
		var value: Variant = session.sample(entity, track, frame)
		if typeof(value) != typeof(last) or value != last:
			values[frame] = value
		last = value
	return values


# The path, the type and the value of each of an Animation's keys that stand for one value.
static func _channels(target: NodePath, track: String, is_per_joint: bool, value: Variant) -> Array[Array]:
	if not is_per_joint:
		if _is_part(track, value):
			return [[target, _PARTS[track], value]]
		return [[NodePath("%s:%s" % [target, track]), Animation.TYPE_VALUE, value]]
	var channels: Array[Array] = []
	for joint: Variant in value:
		for part: String in value[joint]:
			if _is_part(part, value[joint][part]):
				channels.append([NodePath("%s:%s" % [target, joint]), _PARTS[part], value[joint][part]])
	return channels


static func _is_part(part: String, value: Variant) -> bool:
	return part in _PARTS and typeof(value) == _PART_TYPES[part]


static func _add_track(animation: Animation, path: NodePath, type: Animation.TrackType, blend: String) -> int:
	var index := animation.add_track(type)
	animation.track_set_path(index, path)
	animation.track_set_interpolation_loop_wrap(index, false)
	if blend == "step":
		animation.track_set_interpolation_type(index, Animation.INTERPOLATION_NEAREST)
	return index


static func _take_track(
	animation: Animation, index: int, rate: float, tracks: Dictionary[String, Dictionary], stepped: Array[String]
) -> void:
	var type := animation.track_get_type(index)
	var path := animation.track_get_path(index)
	var subname := String(path.get_concatenated_subnames())
	var part: Variant = _PARTS.find_key(type)
	if part == null and type != Animation.TYPE_VALUE:
		push_warning("Keystage: the track %s is of a type that has no form as keys" % path)
		return
	var is_bone := part != null and not subname.is_empty()
	var track: String = _JOINTS if is_bone else (part if part != null else subname)
	# The editor keys a Node3D's rotation as Euler angles, which do not blend as its quaternion does.
	var is_euler := part == null and track == "rotation" and animation.track_get_key_value(index, 0) is Vector3
	if track == "quaternion":
		track = "rotation"
	var holds := (
		animation.track_get_interpolation_type(index) == Animation.INTERPOLATION_NEAREST
		or (part == null and animation.value_track_get_update_mode(index) == Animation.UPDATE_DISCRETE)
	)
	# All bones share one blend, so one that holds gets a key on every frame.
	if holds and not is_bone:
		stepped.append(track)
	var is_copied := not is_euler and not (holds and is_bone) and _can_copy(animation, index, rate, holds)
	var values: Dictionary = tracks.get_or_add(track, {})
	var keys := _copy(animation, index, rate) if is_copied else _bake(animation, index, rate)
	for frame in keys:
		if is_bone:
			values.get_or_add(frame, {}).get_or_add(subname, {})[part] = keys[frame]
		else:
			values[frame] = Quaternion.from_euler(keys[frame]) if is_euler else keys[frame]


static func _wraps(animation: Animation, index: int) -> bool:
	return animation.loop_mode == Animation.LOOP_LINEAR and animation.track_get_interpolation_loop_wrap(index)


static func _can_copy(animation: Animation, index: int, rate: float, holds: bool) -> bool:
	var count := animation.track_get_key_count(index)
	if not holds and animation.track_get_interpolation_type(index) != Animation.INTERPOLATION_LINEAR:
		return false
	var value_of := func(key: int) -> Variant: return animation.track_get_key_value(index, key)
	if not holds and not _blend_alike(range(count).map(value_of)):
		return false
	for key in count:
		var frame := animation.track_get_key_time(index, key) * rate
		if absf(frame - roundf(frame)) > _SLACK or animation.track_get_key_transition(index, key) != 1.0:
			return false
	var gap := (
		animation.length + animation.track_get_key_time(index, 0) - animation.track_get_key_time(index, count - 1)
	)
	return count == 1 or not _wraps(animation, index) or gap * rate < _SLACK


static func _copy(animation: Animation, index: int, rate: float) -> Dictionary[int, Variant]:
	var keys: Dictionary[int, Variant] = {}
	for key in animation.track_get_key_count(index):
		keys[roundi(animation.track_get_key_time(index, key) * rate)] = animation.track_get_key_value(index, key)
	return keys


static func _bake(animation: Animation, index: int, rate: float) -> Dictionary[int, Variant]:
	var from := animation.track_get_key_time(index, 0)
	var to := animation.track_get_key_time(index, animation.track_get_key_count(index) - 1)
	if _wraps(animation, index):
		from = 0.0
		to = animation.length
	var keys: Dictionary[int, Variant] = {}
	for frame in range(floori(from * rate + _SLACK), ceili(to * rate - _SLACK) + 1):
		var time := minf(frame / rate, animation.length)
		match animation.track_get_type(index):
			Animation.TYPE_POSITION_3D:
				keys[frame] = animation.position_track_interpolate(index, time)
			Animation.TYPE_ROTATION_3D:
				keys[frame] = animation.rotation_track_interpolate(index, time)
			Animation.TYPE_SCALE_3D:
				keys[frame] = animation.scale_track_interpolate(index, time)
			_:
				keys[frame] = animation.value_track_interpolate(index, time)
	return keys
