class_name Swarm
extends RefCounted
## Nodes that tumble, fall and bounce about a yard of 100 m, and never rest.

const GRAVITY := 9.8
const YARD := 50.0

var _nodes: Array[Node3D] = []
var _velocities := PackedVector3Array()
var _spins := PackedVector3Array()


func _init(scene: PackedScene, parent: Node, count: int) -> void:
	var random := RandomNumberGenerator.new()
	random.seed = 1
	var within := func(size: float) -> Vector3:
		return Vector3(random.randf_range(-1, 1), random.randf_range(-1, 1), random.randf_range(-1, 1)) * size
	for number in count:
		var node: Node3D = scene.instantiate()
		node.name = "Prop%d" % number
		node.position = within.call(YARD) * Vector3(1, 0.04, 1) + Vector3(0, 3, 0)
		node.rotation = within.call(PI)
		parent.add_child(node)
		_nodes.append(node)
		_velocities.append(within.call(5.0))
		_spins.append(within.call(PI))


func move(step: float) -> void:
	for index in _nodes.size():
		var node := _nodes[index]
		var place := node.position
		var velocity := _velocities[index]
		velocity.y = absf(velocity.y) if place.y < 0 else velocity.y - GRAVITY * step
		if absf(place.x) > YARD or absf(place.z) > YARD:
			velocity = Vector3(absf(velocity.x) * -signf(place.x), velocity.y, absf(velocity.z) * -signf(place.z))
		_velocities[index] = velocity
		node.position = place + velocity * step
		node.rotate(_spins[index].normalized(), _spins[index].length() * step)
