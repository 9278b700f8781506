from jumar._import.importing import import_path
