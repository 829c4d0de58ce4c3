"""Prints, as JSON, what waffle tells a view."""

import json

import django

django.setup()

import waffle
from django.contrib.auth.models import User
from django.core.cache import cache
from django.http import HttpRequest
from waffle.models import Flag, Sample, Switch


def users_with(flag):
    for user in User.objects.order_by("username"):
        request = HttpRequest()
        request.user = user
        if waffle.flag_is_active(request, flag):
            yield user.username


report = {}
for name in ["banner", "café:menu", "sale"]:
    report[f"switch {name}"] = "on" if waffle.switch_is_active(name) else "off"
for name in ["survey", "tracing"]:
    report[f"sample {name}"] = "on" if waffle.sample_is_active(name) else "off"
for name in ["beta", "preview", "search"]:
    report[f"flag {name}"] = " ".join(users_with(name))
for label, model in {"switches": Switch, "samples": Sample, "flags": Flag}.items():
    report[label] = " ".join(sorted(row.name for row in model.get_all()))

# A key of the site's own, which no rule may touch.
cache.add("greeting", "hello")

print(json.dumps(report))
