package cli

import (
	"fmt"
	"math"
	"strconv"
)

const (
	FreezingF         = 32
	FahrenheitPerStep = 1.8
)

// BothScales writes a temperature, or with a zeroF of 0 a difference, in °C and °F.
func BothScales(celsius, zeroF float64) string {
	return fmt.Sprintf("%s °C (%s °F)", Rounded(celsius, 2), Rounded(celsius*FahrenheitPerStep+zeroF, 1))
}

func Rounded(number float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(number*scale)/scale, 'f', -1, 64)
}

func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
