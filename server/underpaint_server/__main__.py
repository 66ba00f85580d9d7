from underpaint_server.cli import main

main()
