package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
)

// Whatever is lost on the way, once a device is back and has emptied its mailbox it
// holds exactly the sheds that the operator last asked of it.
func TestEveryDeviceEndsAsTheOperatorLastAsked(t *testing.T) {
	t.Parallel()
	const cases, steps, homes = 16, 16, 3
	s := startServer(t, "--resend-after", "1h")
	ids := s.enroll(cases * homes)
	for seed := range cases {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			local := *s
			local.t = t
			story := &shedStory{server: &local, random: rand.New(rand.NewPCG(uint64(seed), 0))}
			for _, id := range ids[seed*homes:][:homes] {
				story.homes = append(story.homes, &home{id: id, asked: map[string]string{}, held: map[string]bool{}})
			}
			for range steps {
				story.operate()
				for _, h := range story.homes {
					story.visit(h)
				}
			}
			for _, h := range story.homes {
				story.sync(h, reliable)
				if held, asked := slices.Sorted(maps.Keys(h.held)), slices.Sorted(maps.Values(h.asked)); !slices.Equal(held, asked) {
					t.Errorf("%s holds %v, but was asked for %v, after:\n%s", h.id, held, asked, strings.Join(story.told, "\n"))
				}
			}
		})
	}
}

// A home has the model, and beside it the simplest firmware that keeps the contract.
type home struct {
	id    string
	asked map[string]string // the model: shed ids by replace key
	held  map[string]bool   // the firmware's sheds, by id
	link  *mqttDevice
}

func (h *home) apply(t testing.TB, c received) {
	delete(h.held, c.Replaces)
	switch c.Name {
	case "shed":
		h.held[c.ID] = true
	case "cancel":
		var params struct{ ID string }
		must(t, json.Unmarshal(c.Params, &params))
		delete(h.held, params.ID)
	}
	// It ignores restore, so the server's cancels alone must release it.
}

type shedStory struct {
	*server
	random *rand.Rand
	homes  []*home
	told   []string
}

// operate sheds, corrects, extends, cancels or restores.
func (s *shedStory) operate() {
	key := fmt.Sprint(s.homes[0].id, "/", s.random.IntN(2))
	var chosen []string
	for len(chosen) == 0 {
		for _, h := range s.homes {
			if s.random.IntN(4) > 0 {
				chosen = append(chosen, h.id)
			}
		}
	}
	target, _ := json.Marshal(map[string][]string{"devices": chosen})

	switch s.random.IntN(6) {
	case 0:
		s.send(`{"name":"restore","target":%s}`, target)
		s.tell("restore ", chosen)
		for _, h := range s.homes {
			if slices.Contains(chosen, h.id) {
				clear(h.asked)
			}
		}
	case 1:
		for _, h := range s.homes {
			if id, ok := h.asked[key]; ok {
				_, err := api.Post[api.Command](s.t.Context(), s.api, api.Path("/commands", id, "cancel"), nil)
				must(s.t, err)
				s.tell("cancel ", id)
				delete(h.asked, key)
			}
		}
	default:
		shed := s.send(`{"name":"shed","params":{"target_c":%d},"for":"%dh","priority":%q,"replace_key":%q,"target":%s}`,
			25+s.random.IntN(5), 1+s.random.IntN(4), []string{"normal", "emergency"}[s.random.IntN(2)], key, target)
		s.tell("shed ", shed.ID, " ", key, " ", shed.Priority, " ", chosen)
		for _, h := range s.homes {
			if delete(h.asked, key); slices.Contains(chosen, h.id) {
				h.asked[key] = shed.ID
			}
		}
	}
}

// A link's luck is what becomes of each command on it.
type luck int

const (
	reliable    luck = iota
	answersLost      // the device acts, but neither its PUBACK nor its reply arrives
	repliesLost      // only its PUBACK arrives
	offline
)

func (s *shedStory) visit(h *home) {
	switch luck := luck(s.random.IntN(int(offline) + 2)); {
	case luck < offline:
		s.sync(h, luck)
	case h.link != nil: // whatever was on its way is lost
		h.link.hangUp()
		h.link = nil
	}
}

// sync has a home read its mailbox: all of it, or on an unlucky link only the next command.
func (s *shedStory) sync(h *home, luck luck) {
	if h.link == nil {
		h.link = s.listen(h.id, v311)
	}
	marker := s.send(pingOne, h.id)
	for {
		c := h.link.next()
		h.apply(s.t, c)
		s.tell("  ", h.id, " got ", c.Name, " ", c.ID, " with luck ", luck)
		if luck != answersLost {
			h.link.acknowledge(c)
		}
		if luck != reliable {
			h.link.hangUp()
			h.link = nil
			return
		}
		if h.link.reply(c, "succeeded"); c.ID == marker.ID {
			return
		}
	}
}

func (s *shedStory) tell(words ...any) { s.told = append(s.told, fmt.Sprint(words...)) }
