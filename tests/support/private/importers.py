from jumar._import.importing import import_task
