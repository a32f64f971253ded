package scheduler

import "log/slog"

// Check reports what New would refuse in the settings, and leaves nothing running.
func (s Settings) Check(log *slog.Logger) error {
	trial, err := New(Config{Settings: s, Log: log})
	if err != nil {
		return err
	}
	return trial.Close()
}
