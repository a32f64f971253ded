package ring_test

import (
	"fmt"

	"github.com/kingfleet/kingfleet/ring"
)

// King's worked example: five nodes join, then the third dies and returns.
func Example() {
	var table ring.Table
	for _, node := range []string{"1", "2", "3", "4", "5"} {
		table, _ = table.Join(node)
	}
	fmt.Println(table)

	table = table.Leave("3")
	fmt.Println(table)

	table, _ = table.Join("3")
	fmt.Println(table)

	fmt.Println(table.Rebalance())
	// Output:
	// 1: 0-127, 5: 128-255, 3: 256-511, 2: 512-767, 4: 768-1023
	// 1: 0-127, 5: 128-511, 2: 512-767, 4: 768-1023
	// 1: 0-127, 5: 128-319, 3: 320-511, 2: 512-767, 4: 768-1023
	// 1: 0-203, 5: 204-408, 3: 409-613, 2: 614-818, 4: 819-1023
}
