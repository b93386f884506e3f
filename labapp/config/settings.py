"""Django's settings, read from the environment. Importing them writes nothing."""

import hashlib
import secrets
from pathlib import Path
from urllib.parse import urlsplit

import environ

from labapp.config.services import LOOPBACK_HOSTS, keep_events_days, mail_settings, university
from labapp.config.stores import database_settings, uses_postgres, verifying

env = environ.Env()
_package = Path(__file__).resolve().parents[1]
# A wheel carries templates/ and static/ inside the package. A checkout has them beside it.
ASSETS_DIR = _package if (_package / "templates").is_dir() else _package.parent

LAB_DATA_DIR = Path(env.str("LAB_DATA_DIR", "") or "/var/lib/sandbox-lab")
# Unset, it leads nowhere. Port 0 would not do: Celery reads it as Redis's usual port.
LAB_REDIS_URL = verifying(env.str("LAB_REDIS_URL", "").strip() or "redis://127.0.0.1:1/0")
LAB_CUSTOM_CODE_FLOOR: bool = env.str("LAB_CUSTOM_CODE_FLOOR", "").strip().lower() != "off"
LAB_BASELINE: bool = env.str("LAB_BASELINE", "").strip().lower() != "off"
LAB_KEEP_EVENTS_DAYS = keep_events_days()
_host = env.str("LAB_HOST", "") or "127.0.0.1"
_on_loopback = _host in LOOPBACK_HOSTS
_public = urlsplit(env.str("LAB_PUBLIC_URL", ""))
LAB_PUBLIC_ORIGIN = f"{_public.scheme}://{_public.netloc.lower()}" if _public.hostname else ""
# A process that is started alone cannot know who reaches the other web processes.
LAB_IS_SHARED = bool(_public.geturl()) or not _on_loopback or bool(env.str("LAB_ROLE", ""))

# The variable is read raw, since django-environ takes a leading "$" for a reference to another one.
SECRET_KEY = env.ENVIRON.get("LAB_SECRET_KEY") or secrets.token_urlsafe(50)
DEBUG = False
ALLOWED_HOSTS = LOOPBACK_HOSTS if _on_loopback else ["*"]
if _public.hostname:
    ALLOWED_HOSTS = [*LOOPBACK_HOSTS, _public.hostname]
CSRF_TRUSTED_ORIGINS = [LAB_PUBLIC_ORIGIN] if LAB_PUBLIC_ORIGIN else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
# Browsers share cookies between ports, and two labs on one machine must not sign each other's users out.
# Web processes on several machines have their key in common, and not their folder.
_lab_mark = f"cookie name {SECRET_KEY}".encode(errors="replace") if uses_postgres() else bytes(LAB_DATA_DIR)
SESSION_COOKIE_NAME = f"lab_{hashlib.sha256(_lab_mark).hexdigest()[:8]}"
# Room for the longest custom code with every byte percent-encoded, so that the form can name its own limit.
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FILES = 1

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "csp",
    "django_htmx",
    "ninja",
    "labapp.submissions",
    "labapp.accounts",
    "labapp.courses",
    "labapp.postures",
    "labapp.scenarios",
    "labapp.runs",
    "labapp.coursework",
    "labapp.api",
    "labapp.lti",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "labapp.submissions.repeats.AnswerRepeats",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "labapp.accounts.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    # These are last: see the first's `async_capable`.
    "labapp.operations.ids.RefuseImpossibleIds",
    "labapp.coursework.exams.shutting.ShutPages",
]
if _public.scheme == "https":
    MIDDLEWARE.insert(0, "labapp.operations.proxy.SpareUnmarkedRequests")
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _public.netloc
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # These two would have the lab speak for every host below its own, and enter its name in browsers' built-in lists.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
ROOT_URLCONF = "labapp.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Each template in the first folder extends its namesake, so pages of runs know no coursework.
        "DIRS": [ASSETS_DIR / "templates/coursework/additions", ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "labapp.accounts.context.ways_in",
                "labapp.accounts.drafts.sign_in_mark",
            ],
            "builtins": ["labapp.submissions.tags"],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES = {"default": database_settings(LAB_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": LAB_REDIS_URL}}
# The core layer drops part of a burst in silence. This one does not.
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [{"address": LAB_REDIS_URL, "socket_timeout": 15, "max_connections": 1000}]},
    }
}

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
# The second reads older passwords, each of which is hashed anew at its next sign-in.
PASSWORD_HASHERS = ["labapp.accounts.hashers.PasswordHasher", "django.contrib.auth.hashers.PBKDF2PasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "new-launch"
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_ADAPTER = "labapp.accounts.adapter.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": None, "login_failed": None}  # The adapter counts wrong passwords itself.

LAB_UNIVERSITY = university()
SOCIALACCOUNT_ADAPTER = "labapp.courses.joining.university.UniversityAdapter"
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {
        "provider_class": "labapp.accounts.university.Provider",
        "OAUTH_PKCE_ENABLED": True,
        "APPS": [LAB_UNIVERSITY.allauth_app] if LAB_UNIVERSITY else [],
    }
}

# The university's form is redirected to its provider, which may pass the browser on to any other host.
_sign_in_targets = sorted({"https:", f"{urlsplit(LAB_UNIVERSITY.issuer).scheme}:"}) if LAB_UNIVERSITY else []
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "style-src-attr": ["'unsafe-inline'"],  # Gauges, grids and charts carry their sizes in attributes.
        "img-src": ["'self'", "data:"],  # A lab's own pictures.
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        "form-action": ["'self'", *_sign_in_targets],
    }
}

_mail = mail_settings(_host)
LAB_HAS_MAIL = _mail is not None
globals().update(_mail or {})

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING_CONFIG = "labapp.config.logs.configure"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": "labapp.config.logs.JsonLines"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "labapp": {"level": "INFO"},
        "django.request": {"level": "ERROR"},
        "uvicorn": {"level": "INFO", "handlers": [], "propagate": True},  # In place of its own handler.
        "uvicorn.access": {"handlers": [], "propagate": False},  # Naming its parent undoes --no-access-log.
    },
}
