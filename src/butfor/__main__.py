"""`python -m butfor`."""

from butfor._cli.app import main

if __name__ == "__main__":
    main()
