from peekless._cli.main import main

main()
