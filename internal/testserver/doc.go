// Package testserver starts real MySQL and Redis servers, and the unstale
// program itself, on loopback for the tests, the demo and the benchmark.
//
// A server's binary comes from PATH when that has the wanted version, else
// from conda-forge into the user's cache folder, else from Docker.
//
// StartMySQL, StartRedis and PrepareProgram return errors. NewMySQL, NewRedis
// and NewProgram fail a test instead, and clean up after it.
package testserver
