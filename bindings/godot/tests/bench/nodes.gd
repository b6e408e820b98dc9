extends "res://harness.gd"
## One process of the benchmark of moving nodes. --role is server, or a client's number from 1.
##
## --system is godot, keystage, exact (Keystage with no rounding), or none, which moves the nodes and sends nothing.

const NODES := 1000
const CLIENTS := 2
const WARM_UP_FRAMES := 300
const FRAMES := 600
## Of IPv4 and UDP, which ENet does not count.
const HEADER_BYTES := 28

var _props := Node3D.new()
var _session: KeystageSession
var _peer := ENetMultiplayerPeer.new()
var _scene: PackedScene
var _updates := 0


func _run() -> void:
	var system := argument("system")
	_scene = load("res://bench/%s_prop.tscn" % ("godot" if system == "godot" else "keystage"))
	_props.name = "Props"
	root.add_child(_props)
	var spawner: Node = MultiplayerSpawner.new() if system == "godot" else KeystageSpawner.new()
	spawner.name = "Spawner"
	spawner.spawn_path = ^"../Props"
	if system == "godot":
		spawner.add_spawnable_scene(_scene.resource_path)
	else:
		spawner.scenes = [_scene] as Array[PackedScene]
	root.add_child(spawner)
	if system in ["keystage", "exact"]:
		_session = KeystageSession.new()
		_session.name = "Session"
		root.add_child(_session)
	if system == "exact":
		_session.position_precision = 0
		_session.rotation_precision = 0
	if argument("role") == "server":
		await _serve(0 if system == "none" else CLIENTS)
	else:
		await _watch()
	if _session:
		_session.close()


func _start() -> void:
	get_multiplayer().multiplayer_peer = _peer
	if _session:
		_session.start()


func _serve(clients: int) -> void:
	_peer.set_bind_ip("127.0.0.1")
	_peer.create_server(0)
	_start()
	tell("port", _peer.host.get_local_port())
	await until("the clients are there", func() -> bool: return get_multiplayer().get_peers().size() == clients)
	var swarm := Swarm.new(_scene, _props, NODES)
	for client in clients:
		await hear("client %d has the nodes" % (client + 1))
	var result := {"spawn_bytes": _sent_bytes() / maxi(clients, 1)}

	for _frame in WARM_UP_FRAMES:
		swarm.move(root.get_process_delta_time())
		await process_frame
	tell("measuring")
	_sent_bytes()
	var before := Cpu.seconds()
	for _frame in FRAMES:
		swarm.move(root.get_process_delta_time())
		await process_frame
	result.cpu = (Cpu.seconds() - before) / FRAMES
	result.bytes = _sent_bytes() / FRAMES / NODES / maxi(clients, 1)
	tell("poses", _poses())
	result.delivered = 0.0
	for client in clients:
		result.delivered += await hear("client %d is done" % (client + 1)) / float(FRAMES * NODES * clients)
	tell("result", result)


func _watch() -> void:
	_peer.create_client("127.0.0.1", await hear("port"))
	_start()
	await until("the nodes are there", func() -> bool: return _props.get_child_count() == NODES)
	tell("client %s has the nodes" % argument("role"))
	var count := func(..._arguments: Array) -> void: _updates += 1
	if _session:
		_session.state_changed.connect(count)
	else:
		for node in _props.get_children():
			node.get_node("Sync").synchronized.connect(count)
	await hear("measuring")
	_updates = 0
	var wanted: Dictionary = await hear("poses")
	var updates := _updates
	var has_caught_up := func() -> bool:
		var poses := _poses()
		var is_near := func(key: String) -> bool:
			return distance(poses[key][0], wanted[key][0]) < 0.002 and distance(poses[key][1], wanted[key][1]) < 0.11
		return wanted.keys().all(is_near)
	await until("every node is where the server's is", has_caught_up)
	if _session:
		_session.close()
	tell("client %s is done" % argument("role"), updates)
	await hear("result")


func _poses() -> Dictionary:
	var poses := {}
	for node: Node3D in _props.get_children():
		poses[String(node.name)] = [node.position, node.quaternion]
	return poses


# Since it was last asked.
func _sent_bytes() -> float:
	var datagrams := _peer.host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_PACKETS)
	return _peer.host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_DATA) + datagrams * HEADER_BYTES
