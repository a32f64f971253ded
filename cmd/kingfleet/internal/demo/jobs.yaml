- name: nightly-report
  group: examples
  cron: 0 0 2 * * ?
  zone: America/Chicago
  script: |
    // The last day's use of energy, and its peak, for each feeder.
    feeders := map[string]bool{}
    for _, device := range fleet.Broadcast().List() {
        feeders[device.Feeder] = true
    }
    report, end := Params{}, run.ScheduledAt()
    for _, feeder := range slices.Sorted(maps.Keys(feeders)) {
        kwh, peak := 0.0, 0.0
        for _, window := range fleet.Feeder(feeder).Rollups(end.Add(-24*time.Hour), end) {
            kwh += window.PowerKW.Sum * window.End.Sub(window.Start).Hours()
            peak = max(peak, window.PowerKW.Sum)
        }
        fmt.Printf("%s: %.1f kWh, peak %.1f kW\n", feeder, kwh, peak)
        report[feeder] = Params{"kwh": math.Round(kwh), "peak_kw": math.Round(peak)}
    }
    return report

- name: price-check
  group: examples
  cron: 0 * * * * ?
  retries: 2
  params: {limit: 0.5}
  script: |
    // Ease off in one neighborhood while power is dear. Try it with --param limit=0.1.
    var rate struct {
        PerKWh float64 `json:"per_kwh"`
    }
    http.Get("prices/now").Decode(&rate)
    log.Info("checked the price", "per_kwh", rate.PerKWh, "before", state.Float("per_kwh", 0))
    state.Set("per_kwh", rate.PerKWh)
    if rate.PerKWh > params.Float("limit") {
        fleet.Neighborhood("ash").For("10m").ReplaceKey("price").Send("shed", Params{"offset_c": 2})
    }
    return rate.PerKWh

- name: heat-wave
  group: examples
  cron: 0 0/5 * * * ?
  params: {cooling_share: 0.95}
  script: |
    // When nearly every unit is cooling at once, raise the set points by a degree.
    // Try it with --param cooling_share=0.1.
    now := run.ScheduledAt()
    windows := fleet.Broadcast().Rollups(now.Add(-30*time.Minute), now)
    if len(windows) == 0 {
        return "no rollup has closed yet"
    }
    share := windows[len(windows)-1].Cooling.Mean()
    if share < params.Float("cooling_share") {
        return fmt.Sprintf("%.0f%% are cooling; nothing to do", 100*share)
    }
    sent := fleet.Broadcast().For("15m").ReplaceKey("heat-wave").Send("shed", Params{"offset_c": 1})
    return sent.Wait("3s")
