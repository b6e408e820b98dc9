class_name Figure
extends Skeleton3D
## A mannequin that is made in code, so that the example needs no model.

## Each bone's parent, its place relative to that, the way to its tip, and its radius.
const BONES: Dictionary[String, Array] = {
	"hips": ["", Vector3(0, 0.98, 0), Vector3(0, 0.2, 0), 0.13],
	"chest": ["hips", Vector3(0, 0.2, 0), Vector3(0, 0.3, 0), 0.15],
	"head": ["chest", Vector3(0, 0.4, 0), Vector3(0, 0.22, 0), 0.1],
	"left_arm": ["chest", Vector3(0.19, 0.27, 0), Vector3(0.3, 0, 0), 0.05],
	"left_forearm": ["left_arm", Vector3(0.3, 0, 0), Vector3(0.3, 0, 0), 0.04],
	"right_arm": ["chest", Vector3(-0.19, 0.27, 0), Vector3(-0.3, 0, 0), 0.05],
	"right_forearm": ["right_arm", Vector3(-0.3, 0, 0), Vector3(-0.3, 0, 0), 0.04],
	"left_thigh": ["hips", Vector3(0.09, -0.04, 0), Vector3(0, -0.44, 0), 0.07],
	"left_shin": ["left_thigh", Vector3(0, -0.44, 0), Vector3(0, -0.44, 0), 0.055],
	"right_thigh": ["hips", Vector3(-0.09, -0.04, 0), Vector3(0, -0.44, 0), 0.07],
	"right_shin": ["right_thigh", Vector3(0, -0.44, 0), Vector3(0, -0.44, 0), 0.055],
}


func _ready() -> void:
	var wood := StandardMaterial3D.new()
	wood.albedo_color = Color(0.8, 0.66, 0.48)
	for bone_name in BONES:
		var bone := add_bone(bone_name)
		set_bone_parent(bone, find_bone(BONES[bone_name][0]))
		set_bone_rest(bone, Transform3D(Basis.IDENTITY, BONES[bone_name][1]))
		_add_limb(bone_name, BONES[bone_name][2], BONES[bone_name][3], wood)
	reset_bone_poses()


## Where a bone's far end is, in the world.
func tip_of(bone_name: String) -> Vector3:
	return global_transform * get_bone_global_pose(find_bone(bone_name)) * BONES[bone_name][2]


## Turns a bone so that it points at a place in the world.
func aim(bone_name: String, place: Vector3) -> void:
	var bone := find_bone(bone_name)
	var toward := (global_transform * get_bone_global_pose(bone)).affine_inverse() * place
	if not toward.is_zero_approx():
		var turn := Quaternion(BONES[bone_name][2].normalized(), toward.normalized())
		set_bone_pose_rotation(bone, (get_bone_pose_rotation(bone) * turn).normalized())


func _add_limb(bone_name: String, tip: Vector3, radius: float, material: Material) -> void:
	var capsule := CapsuleMesh.new()
	capsule.radius = radius
	capsule.height = tip.length() + radius
	capsule.material = material
	var limb := MeshInstance3D.new()
	limb.mesh = capsule
	limb.transform = Transform3D(Basis(Quaternion(Vector3.UP, tip.normalized().abs())), tip / 2.0)
	var attachment := BoneAttachment3D.new()
	attachment.bone_name = bone_name
	attachment.add_child(limb)
	add_child(attachment)
