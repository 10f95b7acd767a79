from pairclust.cli import main

main()
