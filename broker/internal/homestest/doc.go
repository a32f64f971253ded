// Package homestest holds the property test of a home's protection. It plays random days
// against the real services, stores and mailboxes, and judges by what simulated units do.
package homestest
