extends SceneTree
## What every test script is: it runs [method _run], and fails on a failed check or on any error that Godot logs.

## The seconds that anything may take, even on a busy machine.
const PATIENCE := 60.0

var _log := ErrorLog.new()
var _checks := 0
var _failures := 0


class ErrorLog:
	extends Logger
	var messages: Array[String] = []

	func _log_error(
		_function: String,
		_file: String,
		_line: int,
		code: String,
		rationale: String,
		_editor_notify: bool,
		_error_type: int,
		_script_backtraces: Array[ScriptBacktrace]
	) -> void:
		messages.append(code + rationale)


func _initialize() -> void:
	OS.add_logger(_log)
	await process_frame
	await call("_run")
	check_log()
	finish()


func finish() -> void:
	OS.remove_logger(_log)
	print("%d checks, %d failed" % [_checks, _failures])
	quit(1 if _failures > 0 or _checks == 0 else 0)


## The value after [code]--NAME=[/code] on the command line.
func argument(name: String, default := "") -> String:
	for given in OS.get_cmdline_user_args():
		if given.begins_with("--%s=" % name):
			return given.get_slice("=", 1)
	return default


func check(holds: bool, what: String) -> bool:
	_checks += 1
	if not holds:
		_failures += 1
		print("FAILED: ", what)
	return holds


func equal(got: Variant, wanted: Variant, what: String) -> bool:
	var is_equal: bool = typeof(got) == typeof(wanted) and got == wanted
	return check(is_equal, "%s: got %s, wanted %s" % [what, var_to_str(got), var_to_str(wanted)])


func near(got: Variant, wanted: Variant, tolerance: float, what: String) -> bool:
	return check(distance(got, wanted) <= tolerance, "%s: got %s, wanted %s" % [what, got, wanted])


## Between two floats or vectors, or in degrees between two quaternions.
func distance(a: Variant, b: Variant) -> float:
	if a is Quaternion:
		return rad_to_deg(2.0 * minf((a - b).length(), (a + b).length()))
	return absf(a - b) if a is float else a.distance_to(b)


## Waits for something. If it never comes the script ends, since what follows depends on it.
func until(what: String, holds: Callable) -> void:
	var deadline := Time.get_ticks_msec() + int(float(argument("patience", str(PATIENCE))) * 1000)
	while not holds.call():
		if Time.get_ticks_msec() > deadline:
			check(false, "gave up waiting until " + what)
			check_log()
			finish()
			deadline *= 2
		await process_frame
	_checks += 1


func frames(count: int) -> void:
	for _frame in count:
		await process_frame


## Waits for a request that must work, and gives its result.
func done(request: KeystageRequest) -> Dictionary:
	await request.finished
	check(request.is_ok(), "a request failed: " + request.message)
	return request.result


## Checks that an error with this text has been logged, and takes it off the log.
func logged(text: String) -> void:
	var place := _log.messages.find_custom(func(message: String) -> bool: return text in message)
	if check(place >= 0, "no error said: " + text):
		_log.messages.remove_at(place)


func check_log() -> void:
	for message in _log.messages:
		check(false, "Godot logged: " + message)
	_log.messages.clear()


## A path in the folder that --scratch names.
func scratch(file: String) -> String:
	return argument("scratch").path_join(file)


## Gives a value to the other processes of a test.
func tell(news: String, value: Variant = true) -> void:
	var file := FileAccess.open(scratch(news + ".part"), FileAccess.WRITE)
	file.store_string(var_to_str(value))
	file.close()
	DirAccess.rename_absolute(scratch(news + ".part"), scratch(news))


## Waits for what another process tells.
func hear(news: String) -> Variant:
	await until(news, func() -> bool: return FileAccess.file_exists(scratch(news)))
	return str_to_var(FileAccess.get_file_as_string(scratch(news)))
