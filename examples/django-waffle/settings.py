"""The least that Django needs to keep waffle in MySQL and cache it in Redis."""

import os

SECRET_KEY = "only for tests"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "waffle"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.mysql",
        "NAME": "django",
        "USER": "root",
        "HOST": os.environ["MYSQL_ADDRESS"].split(":")[0],
        "PORT": os.environ["MYSQL_ADDRESS"].split(":")[1],
        "OPTIONS": {"charset": "utf8mb4"},
    }
}

CACHES = {
    "default": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": f"redis://{os.environ['REDIS_ADDRESS']}/0",
    }
}
