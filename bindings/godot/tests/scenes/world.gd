class_name TestWorld
extends Node
## One peer's tree. Each has a MultiplayerAPI of its own, so that one process can hold several.

const LOOPBACK := "127.0.0.1"
const LEVEL := preload("res://scenes/level.tscn")
const CRATE := preload("res://scenes/crate.tscn")
const BUOY := preload("res://scenes/buoy.tscn")
const RAFT := preload("res://scenes/raft.tscn")
const SHIP := preload("res://scenes/ship.tscn")

var port := 0
## The codes of the session's signal [code]failed[/code].
var failures: Array[String] = []
var chat: Array[String] = []

var props: Node3D:
	get:
		return $Level/Props
var spawner: KeystageSpawner:
	get:
		return $Level/Spawner
var figure: Skeleton3D:
	get:
		return $Level/Figure
var animator: KeystageAnimator:
	get:
		return $Level/Figure/Animator

@onready var session: KeystageSession = $Session
@onready var player := session.player()


static func add_to(tree: SceneTree, world_name: String) -> TestWorld:
	var world: TestWorld = load("res://scenes/world.tscn").instantiate()
	world.name = world_name
	tree.set_multiplayer(SceneMultiplayer.new(), "/root/" + world_name)
	tree.root.add_child(world)
	world.session.player_name = world_name
	world.session.failed.connect(func(code: String, _message: String) -> void: world.failures.append(code))
	return world


## With port 0 the system chooses one.
func listen(wanted_port := 0) -> void:
	var peer := ENetMultiplayerPeer.new()
	peer.set_bind_ip(LOOPBACK)
	peer.create_server(wanted_port)
	port = peer.host.get_local_port()
	multiplayer.multiplayer_peer = peer


func dial(server_port: int) -> void:
	multiplayer.multiplayer_peer.close()
	var peer := ENetMultiplayerPeer.new()
	peer.create_client(LOOPBACK, server_port)
	multiplayer.multiplayer_peer = peer


func is_live() -> bool:
	return session.status() == "live"


func add(scene: PackedScene, node_name: String, place := Vector3.ZERO, parent: Node = null) -> Node3D:
	var node: Node3D = scene.instantiate()
	if node_name:
		node.name = node_name
	node.position = place
	(parent if parent else props).add_child(node)
	return node


func add_keyed(node_name: String, parent: Node = null) -> Crate:
	var crate: Crate = add(CRATE, node_name, Vector3.ZERO, parent)
	player.set_key(crate.sync.entity, "x", 0, 1.0)
	return crate


## Children leave the tree in the reverse of the order in which they were added, wherever they are moved.
func put_first_to_leave(node: Node) -> void:
	var root := get_parent()
	root.remove_child(self)
	while node != self:
		var parent := node.get_parent()
		node.owner = null
		parent.remove_child(node)
		parent.add_child(node)
		node = parent
	root.add_child(self)


func prop(path: String) -> Node3D:
	return get_node_or_null("Level/Props/" + path)


func prop_names() -> Array:
	var names := props.get_children().map(func(node: Node) -> String: return node.name)
	names.sort()
	return names


func is_at(path: String, place: Vector3) -> bool:
	return prop(path) != null and prop(path).position.distance_to(place) < 0.002


@rpc("any_peer", "reliable")
func say(text: String) -> void:
	chat.append(text)
