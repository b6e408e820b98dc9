extends "res://harness.gd"
## Runs the tests in cases/, or with --only=TEXT those that have that in their file's name or their own.


func _run() -> void:
	for file in ResourceLoader.list_directory("res://cases"):
		var script: GDScript = load("res://cases/" + file)
		check(script.can_instantiate(), file + " compiles")
		for method in script.get_script_method_list():
			var title := "%s: %s" % [file, method.name]
			if method.name.begins_with("test_") and argument("only", ":") in title:
				print(title)
				await script.new().run(self, method.name)
