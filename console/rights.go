package console

import (
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// A rule says who may call a route. The zero rule admits administrators only.
type rule struct {
	public    bool
	staff     access.Role  // the least staff role
	right     access.Right // needed as well, if set
	residents bool         // the handler keeps them to caller(ctx).HousingUnit
}

var (
	anyone                = rule{public: true}
	signedIn              = rule{staff: access.Viewer, residents: true}
	viewers               = rule{staff: access.Viewer}
	operators             = rule{staff: access.Operator}
	operatorsAndResidents = rule{staff: access.Operator, residents: true}
	scriptWriters         = rule{staff: access.Operator, right: access.WriteScripts}
	emergencySenders      = rule{staff: access.Operator, right: access.SendEmergencies}
	residentsOnly         = rule{residents: true}
)

// routeRules holds every route that is not for administrators only. Where a right
// depends on what is asked, as with an emergency, package control checks it.
var routeRules = map[string]rule{
	"POST /session":         anyone,
	"POST /links/inspect":   anyone,
	"POST /links/redeem":    anyone,
	"GET /session":          signedIn,
	"DELETE /session":       signedIn,
	"PUT /session/password": signedIn,
	"GET /stream":           signedIn, // each route that it follows applies its own rule
	"GET /tokens":           viewers,
	"POST /tokens":          viewers,
	"DELETE /tokens/{id}":   viewers,

	"GET /home":                       residentsOnly,
	"GET /home/devices/{id}/readings": residentsOnly,
	"PUT /home/devices/{id}/target":   residentsOnly,
	"PUT /home/devices/{id}/mode":     residentsOnly,
	"POST /home/sheds/{id}/opt-out":   residentsOnly,

	"GET /devices":               viewers,
	"GET /devices/{id}":          viewers,
	"GET /devices/{id}/trace":    viewers,
	"GET /devices/{id}/readings": viewers,
	"GET /devices/{id}/commands": viewers,
	"GET /devices/{id}/mailbox":  viewers,
	"POST /devices":              operators,
	"POST /devices/import":       operators,
	"PATCH /devices/{id}":        operators,
	"DELETE /devices/{id}":       operators,
	"POST /devices/{id}/revoke":  operators,
	"POST /devices/{id}/key":     operators,

	"GET /housing-units/{id}":   viewers,
	"PATCH /housing-units/{id}": operators,

	"GET /devices.csv":                 viewers,
	"GET /devices.xlsx":                viewers,
	"POST /devices/{id}/rotate":        operators,
	"POST /devices/{id}/revoke-tokens": operators,
	"POST /devices/{id}/deactivate":    operators,
	"POST /devices/{id}/reactivate":    operators,

	"GET /allow-list":           viewers,
	"GET /allow-list/{id}":      viewers,
	"POST /allow-list":          operators,
	"POST /allow-list/import":   operators,
	"DELETE /allow-list/{id}":   operators,
	"POST /activations":         operators,
	"POST /activations/inspect": operatorsAndResidents,
	"POST /activations/deny":    operatorsAndResidents,
	"POST /home/devices":        residentsOnly,

	"GET /gateways":              viewers,
	"GET /gateways/{id}":         viewers,
	"GET /gateways/{id}/trace":   viewers,
	"POST /gateways":             operators,
	"DELETE /gateways/{id}":      operators,
	"POST /gateways/{id}/revoke": operators,
	"POST /gateways/{id}/key":    operators,

	"GET /emergencies":                  viewers,
	"GET /census":                       viewers,
	"GET /scale-units":                  viewers,
	"GET /rollups/latest":               viewers,
	"GET /rollups/trend":                viewers,
	"GET /cron/next":                    viewers,
	"GET /scheduler/upcoming":           viewers,
	"GET /commands/{id}/deliveries.csv": viewers,
	"GET /secrets":                      scriptWriters,

	"GET /load":    viewers,
	"GET /rollups": viewers,
	"GET /cluster": viewers,

	"GET /limits":                   viewers,
	"GET /commands":                 viewers,
	"GET /commands/{id}":            viewers,
	"GET /commands/{id}/deliveries": viewers,
	"POST /commands":                operators,
	"POST /commands/preview":        operators,
	"POST /commands/{id}/cancel":    operators,
	"POST /commands/{id}/undo":      operators,
	"POST /commands/{id}/pause":     operators,
	"POST /commands/{id}/resume":    operators,
	"POST /commands/{id}/abort":     operators,

	"GET /hold":                   viewers,
	"POST /commands/{id}/release": operators,
	"POST /hold/release":          emergencySenders, // it resumes all jobs

	"GET /events":                 viewers,
	"GET /events/{id}":            viewers,
	"GET /events/{id}/report":     viewers,
	"GET /events/{id}/report.csv": viewers,
	"POST /events":                operators,
	"POST /events/preview":        operators,
	"PATCH /events/{id}":          operators,
	"POST /events/{id}/cancel":    operators,
	"POST /measurements":          viewers,

	"GET /jobs":               viewers,
	"GET /jobs/{id}":          viewers,
	"GET /jobs/{id}/versions": viewers,
	"GET /jobs/{id}/changes":  viewers,
	"GET /jobs/{id}/runs":     viewers,
	"GET /job-groups":         viewers,
	"GET /runs":               viewers,
	"GET /runs/{id}":          viewers,
	"GET /alerts":             viewers,
	"GET /scheduler":          viewers,
	"POST /jobs":              operators,
	"POST /jobs/check":        operators,
	"PUT /jobs/{id}":          operators,
	"DELETE /jobs/{id}":       operators,
	"POST /jobs/{id}/pause":   operators,
	"POST /jobs/{id}/resume":  operators,
	"POST /jobs/{id}/free":    operators,
	"POST /jobs/{id}/run":     operators,
	"POST /jobs/{id}/versions/{version}/restore": operators,
	"POST /runs/{id}/cancel":                     operators,
	"POST /scripts/test":                         scriptWriters,
	"POST /scheduler/pause":                      emergencySenders, // the switch covers jobs that send emergencies
	"POST /scheduler/resume":                     emergencySenders,

	"GET /namespaces": viewers,
	"PUT /namespaces/{name}/instances/{address}":    operators,
	"DELETE /namespaces/{name}/instances/{address}": operators,
}

func ruleFor(op *huma.Operation) rule {
	return routeRules[op.Method+" "+strings.TrimPrefix(op.Path, api.Root)]
}

func (r rule) check(granted access.Access) error {
	switch {
	case granted.Role == access.Resident && r.residents:
		return nil
	case r == residentsOnly || !granted.Role.AtLeast(r.leastStaff()):
		return fleet.Forbiddenf("this is for %s, and your role is %s; ask an administrator if you need it", r, granted.Role)
	case r.right != "" && !granted.Has(r.right):
		return access.Caller{}.Need(r.right, "this")
	}
	return nil
}

func (r rule) leastStaff() access.Role {
	if r.staff == "" {
		return access.Administrator
	}
	return r.staff
}

// String names those whom the rule admits.
func (r rule) String() string {
	who := map[access.Role]string{
		access.Viewer:        "viewers, operators and administrators",
		access.Operator:      "operators and administrators",
		access.Administrator: "administrators",
	}[r.leastStaff()]
	switch {
	case r.public:
		return "anyone"
	case r == residentsOnly:
		return "residents"
	case r.residents:
		return "residents, " + who
	case r.right != "":
		return who + " with the right " + string(r.right)
	}
	return who
}
