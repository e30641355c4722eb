from streambayes.cli.app import main

main()
