from jumar._cli.main import main

main()
