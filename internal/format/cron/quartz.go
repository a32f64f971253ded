package cron

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
)

// parseQuartz reads second, minute, hour, day of month, month, day of week and, if given, year.
func parseQuartz(fields []string) (calendar, error) {
	var c calendar
	var errs [6]error
	c.seconds, errs[0] = secondField.set(fields[0])
	c.minutes, errs[1] = minuteField.set(fields[1])
	c.hours, errs[2] = hourField.set(fields[2])
	c.months, errs[3] = monthField.set(fields[4])
	c.days, errs[4] = parseDays(fields[3], fields[5])
	if len(fields) == 7 && fields[6] != "*" {
		c.years, errs[5] = yearField.values(fields[6])
	}
	c.policy = policyFor(fields[2], c.hours)
	return c, cmp.Or(errs[:]...)
}

// numberedWeekday finds a weekday given as a number. The number after / or # is not one.
var numberedWeekday = regexp.MustCompile(`(^|[,-])\d`)

// parseDays reads the two day fields, of which one must be left open.
func parseDays(ofMonth, ofWeek string) (dayRule, error) {
	switch {
	case ofMonth == "?" && ofWeek == "?":
		return nil, errors.New("day of month and day of week are both ?; make one of them *")
	case ofMonth == "?":
		return parseDayOfWeek(ofWeek)
	case ofWeek == "?" || ofWeek == "*":
		return parseDayOfMonth(ofMonth)
	case ofMonth != "*":
		return nil, errors.New("day of month and day of week are both given; make one of them ?")
	}
	// Without a ?, the expression may come from a dialect that counts Sunday as 0.
	rule, err := parseDayOfWeek(ofWeek)
	if err == nil && numberedWeekday.MatchString(ofWeek) {
		return nil, fmt.Errorf("day of week %s is ambiguous, as 1 is Sunday in Quartz and Monday in Unix cron; "+
			"use names such as MON, or make the day of month ? to count as Quartz does", ofWeek)
	}
	return rule, err
}
