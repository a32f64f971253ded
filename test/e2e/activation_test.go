package e2e

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/oauth2"
)

func TestStockDeviceFlowClientIsActivatedAndCanReport(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	client := oauth2.Config{ClientID: "stock", Endpoint: oauth2.Endpoint{
		DeviceAuthURL: s.api.URL + "/device/v1/activation", TokenURL: s.api.URL + "/device/v1/activation/token",
	}}
	grant, err := client.DeviceAuth(t.Context())
	must(t, err)
	s.cli("devices", "activate", grant.UserCode, "--housing-unit", "elm-1")
	grant.Interval = 1 // it waits that long before it first asks
	token, err := client.DeviceAccessToken(t.Context(), grant)
	must(t, err)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.api.URL+"/device/v1/telemetry", strings.NewReader(`{"temperature":21}`))
	must(t, err)
	response, err := client.Client(t.Context(), token).Do(request)
	must(t, err)
	must(t, response.Body.Close())
	if readings := s.get("/devices/stock/readings" + allTime)["items"].([]any); len(readings) != 1 {
		t.Errorf("the token's reading got %s, and %d are stored", response.Status, len(readings))
	}
	s.ask(httpLogin{"stock", token.Extra("key").(string)}, "POST token", "", http.StatusOK)
}
