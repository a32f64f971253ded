package node

import "github.com/kingfleet/kingfleet/console"

// SchedulerConfig holds the settings of jobs, scripts and alerts.
type SchedulerConfig struct{}

// addScheduler adds the scheduler to the node's services and to its API.
func (n *Node) addScheduler(*console.Config) error { return nil }
