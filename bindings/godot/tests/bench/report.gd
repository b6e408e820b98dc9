extends "res://harness.gd"
## Prints what the benchmarks left in --scratch.


func _run() -> void:
	var still: Dictionary = await hear("none/result")
	var godot: Dictionary = await hear("godot/result")
	print("\n1,000 moving nodes and two clients. Moving them, with no sync, takes %.2f ms a frame." % (still.cpu * 1e3))
	print("system     B a node  ratio   server ms  ratio   less the moving  ratio   delivered   spawn B a node")
	for system: String in ["godot", "keystage", "exact"]:
		var it: Dictionary = await hear(system + "/result")
		var own_cpu: float = it.cpu - still.cpu
		var bytes := "%8.1f %6.2f" % [it.bytes, godot.bytes / it.bytes]
		var cpu := "%11.2f %6.2f" % [it.cpu * 1e3, godot.cpu / it.cpu]
		var less := "%17.2f %6.2f" % [own_cpu * 1e3, (godot.cpu - still.cpu) / own_cpu]
		print("%-10s %s %s %s %10.1f%% %16.0f" % [system, bytes, cpu, less, it.delivered * 100, it.spawn_bytes / 1000])
	var times: Dictionary = await hear("skeletons/result")
	var own: Array[float] = [(times.godot - times.idle) * 1e6, (times.keystage - times.idle) * 1e6]
	print("\nA frame of a skeleton of 60 bones: AnimationPlayer %.1f µs, KeystageAnimator %.1f µs" % own)
	print("ratio %.2f" % (own[0] / own[1]))
