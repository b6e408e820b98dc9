class_name Crate
extends Node3D
## A spawned scene, which notes what happens to it.

var health := 100:
	set(value):
		health = value
		healths.append(value)
		if on_health.is_valid():
			on_health.call()
var cargo: Array[int] = []
var anything: Variant = null:
	get:
		if on_read.is_valid():
			on_read.call()
		return anything

var healths: Array[int] = []
var on_health := Callable()
var on_read := Callable()
var position_when_ready := Vector3.ZERO
var pings := 0

@onready var sync: KeystageSynchronizer = $Sync


func _ready() -> void:
	position_when_ready = position


@rpc("any_peer", "reliable")
func ping() -> void:
	pings += 1
