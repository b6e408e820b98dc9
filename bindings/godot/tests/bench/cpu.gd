class_name Cpu
extends RefCounted
## CPU time, which Godot does not measure. It needs Linux.


## Of all this process's threads, in user and kernel mode.
static func seconds() -> float:
	var nanoseconds := 0
	for thread in DirAccess.get_directories_at("/proc/self/task"):
		var file := FileAccess.open("/proc/self/task/%s/schedstat" % thread, FileAccess.READ)
		nanoseconds += int(file.get_line().get_slice(" ", 0)) if file else 0
	return nanoseconds / 1e9
