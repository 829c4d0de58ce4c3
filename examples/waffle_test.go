//go:build apps

package examples

import "testing"

// python is Debian's, which alone sees Debian's modules.
const python = "/usr/bin/python3"

const waffleRows = `
INSERT INTO auth_user (id, username, password, first_name, last_name, email, is_superuser, is_staff, is_active, date_joined)
VALUES (1, 'reader', '', '', '', '', 0, 0, 1, NOW()), (2, 'tester', '', '', '', '', 0, 0, 1, NOW());
INSERT INTO auth_group (id, name) VALUES (1, 'testers');
INSERT INTO auth_user_groups (user_id, group_id) VALUES (2, 1);
INSERT INTO waffle_switch (name, active, note, created, modified)
VALUES ('banner', 0, '', NOW(), NOW()), ('café:menu', 0, '', NOW(), NOW());
INSERT INTO waffle_sample (name, percent, note, created, modified) VALUES ('survey', 0, '', NOW(), NOW());
INSERT INTO waffle_flag (id, name, testing, superusers, staff, authenticated, languages, rollout, note, created, modified)
VALUES (1, 'beta', 0, 0, 0, 0, '', 0, '', NOW(), NOW()), (2, 'search', 0, 0, 0, 0, '', 0, '', NOW(), NOW())`

func TestDjangoWaffle(t *testing.T) {
	t.Parallel()
	requirePackages(t, "python3-django-waffle", "python3-django-redis", "python3-mysqldb")
	site := newApp(t, "django-waffle", "django", python, "report.py")
	site.env = append(site.env, "DJANGO_SETTINGS_MODULE=settings", "PYTHONDONTWRITEBYTECODE=1")
	site.run(t, "", python, "-m", "django", "migrate")
	site.exec(t, waffleRows)

	site.check(t, []edit{
		{
			name:  "turn a switch on",
			sql:   "UPDATE waffle_switch SET active = 1 WHERE name = 'café:menu'",
			shows: facts{"switch café:menu": "on"}, deletes: 2,
		},
		{
			name:  "add a switch that is cached as missing",
			sql:   "INSERT INTO waffle_switch (name, active, note, created, modified) VALUES ('sale', 1, '', NOW(), NOW())",
			shows: facts{"switch sale": "on", "switches": "banner café:menu sale"}, deletes: 2,
		},
		{
			name:  "delete a switch",
			sql:   "DELETE FROM waffle_switch WHERE name = 'sale'",
			shows: facts{"switch sale": "off", "switches": "banner café:menu"}, deletes: 2,
		},
		{
			name:  "raise a sample",
			sql:   "UPDATE waffle_sample SET percent = 100",
			shows: facts{"sample survey": "on"}, deletes: 2,
		},
		{
			name:  "rename a sample",
			sql:   "UPDATE waffle_sample SET name = 'tracing'",
			shows: facts{"sample survey": "off", "sample tracing": "on", "samples": "tracing"}, deletes: 3,
		},
		{
			name:  "give a user a flag",
			sql:   "INSERT INTO waffle_flag_users (flag_id, user_id) VALUES (1, 1)",
			shows: facts{"flag beta": "reader"}, deletes: 1,
		},
		{
			name:  "give a group a flag",
			sql:   "INSERT INTO waffle_flag_groups (flag_id, group_id) VALUES (1, 1)",
			shows: facts{"flag beta": "reader tester"}, deletes: 1,
		},
		{
			name:  "move a user to another flag",
			sql:   "UPDATE waffle_flag_users SET flag_id = 2",
			shows: facts{"flag beta": "tester", "flag search": "reader"}, deletes: 2,
		},
		{
			name:  "rename a flag",
			sql:   "UPDATE waffle_flag SET name = 'preview' WHERE name = 'beta'",
			shows: facts{"flag beta": "", "flag preview": "tester", "flags": "preview search"}, deletes: 5,
		},
		{
			name:  "take a flag from a group",
			sql:   "DELETE FROM waffle_flag_groups",
			shows: facts{"flag preview": ""}, deletes: 1,
		},
		{
			name:  "turn a flag on for everyone",
			sql:   "UPDATE waffle_flag SET everyone = 1 WHERE name = 'search'",
			shows: facts{"flag search": "reader tester"}, deletes: 4,
		},
		{
			// One digest looks like another, so the sweep takes those of flags and samples too.
			name:  "truncate the switches",
			sql:   "TRUNCATE waffle_switch",
			shows: facts{"switch café:menu": "off", "switches": ""}, deletes: 11,
		},
	})
}
