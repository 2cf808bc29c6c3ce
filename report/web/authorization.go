package web

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

// requireAuthorization accepts a request only under a loopback host name, which defeats DNS rebinding,
// and only with the token: in the URL, in an Authorization header, or in the cookie that either sets.
// It accepts any port, because a tunnel may change it.
func (s *Server) requireAuthorization(next http.Handler) http.Handler {
	isToken := func(text string) bool {
		return text != "" && subtle.ConstantTimeCompare([]byte(text), []byte(s.Token)) == 1
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", buildSecurityPolicy(true)+"; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		address, site := url.URL{Host: strings.ToLower(r.Host)}, r.Header.Get("Sec-Fetch-Site")
		cookieName := "stepsweep-" + hashText(address.Port()) // browsers share cookies between ports
		cookie, err := r.Cookie(cookieName)
		switch host := address.Hostname(); {
		case host != "localhost" && host != "127.0.0.1" && host != "::1":
			http.Error(w, "these pages are served only as localhost or 127.0.0.1", http.StatusForbidden)
		case isToken(r.URL.Query().Get("token")) || isToken(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: s.Token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			next.ServeHTTP(w, r)
		case site == "cross-site" || site == "same-site":
			http.Error(w, "these pages do not open from other sites; paste the URL into the address bar", http.StatusForbidden)
		case err != nil || !isToken(cookie.Value):
			http.Error(w, "the token is missing or wrong; open the URL that `inspect serve` printed", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
