// Package e2e tests the built program from outside, against real servers.
//
// A test takes a shop (shop_test.go), which is a MySQL, a Redis and the
// program between them. Behaviour that a few SQL statements can show belongs
// in testdata, as a case.
package e2e
