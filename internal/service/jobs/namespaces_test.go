package jobs_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
)

func TestNamespaceHasABoundOnItsInstances(t *testing.T) {
	c := servicetest.NewCluster(t)
	for port := range 1000 {
		c.Must(c.Store.SaveInstance(t.Context(), job.Instance{Namespace: "svc", Address: fmt.Sprint("127.0.0.1:", port+1), ExpiresAt: time.Now().Add(time.Hour)}))
	}
	_, err := c.A.Jobs.Register(t.Context(), servicetest.Operator, "svc", "127.0.0.1:1")
	c.Must(err)
	_, err = c.A.Jobs.Register(t.Context(), servicetest.Operator, "svc", "127.0.0.2:1")
	c.Refused(err, fleet.ErrOverLimit, "which is the most")
}
