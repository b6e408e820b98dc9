extends Node3D
## Two or more players pose one skeleton. This is all that ties Keystage to the network.

const PORT := 6789
## The id of the person at the server.
const HOST_PLAYER := "local"

var _notice := ""

@onready var _session: KeystageSession = $Session
@onready var _animator: KeystageAnimator = $Figure/Animator
@onready var _poser: Poser = $Poser


func _process(_delta: float) -> void:
	var own_name: String = _session.player_info(_poser.player.id()).get("name", "")
	$Status.text = "%s  %s  %s" % [own_name, _session.status(), _notice] if own_name else _notice


func _unhandled_key_input(event: InputEvent) -> void:
	if not event.is_pressed() or _animator.entity == 0:
		return
	match (event as InputEventKey).keycode:
		KEY_Z:
			_poser.player.undo()
		KEY_Y:
			_poser.player.redo()
		KEY_S:
			var saved: KeystageRequest = await _poser.player.save("%s.take" % _poser.player.id()).finished
			_notice = "saved %s" % saved.result.path if saved.is_ok() else saved.message


func host(player_name: String, address: String, port: int, dir: String) -> void:
	var peer := ENetMultiplayerPeer.new()
	peer.set_bind_ip(address)
	if _start(peer, peer.create_server(port), {"dir": dir}):
		# The host's own undo would reach the making of the figure, so its person is a player like any other.
		_session.add_player(HOST_PLAYER, {"name": player_name})
		_animator.player_id = HOST_PLAYER
		_poser.player = _session.player(HOST_PLAYER)


func join(player_name: String, address: String, port: int) -> void:
	var peer := ENetMultiplayerPeer.new()
	_session.player_name = player_name
	_start(peer, peer.create_client(address, port), {})


func _start(peer: MultiplayerPeer, outcome: Error, options: Dictionary) -> bool:
	if outcome != OK:
		_notice = error_string(outcome)
		return false
	multiplayer.multiplayer_peer = peer
	$Menu.hide()
	return _session.start(options)


func _on_host_pressed() -> void:
	host($Menu/Name.text, $Menu/Address.text, PORT, "user://takes")


func _on_join_pressed() -> void:
	join($Menu/Name.text, $Menu/Address.text, PORT)


func _on_figure_bound(entity: int) -> void:
	if multiplayer.is_server():
		_session.player().grant(entity, "*", {"play": true, "record": true, "save": true})


func _on_failed(_code: String, message: String) -> void:
	_notice = message
