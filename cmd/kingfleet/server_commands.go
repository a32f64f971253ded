package main

// serverCommands are the subcommands that run a server or devices.
type serverCommands struct{}
