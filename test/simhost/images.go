package simhost

import "slices"

// PullImage adds an image to those that the host has.
func (p *Process) PullImage(image string) error {
	return p.call(func(h *Host) error {
		if !slices.Contains(h.images, image) {
			h.images = append(h.images, image)
		}
		return nil
	})
}

// HasImage reports whether the host has pulled an image.
func (p *Process) HasImage(image string) (has bool) {
	_ = p.call(func(h *Host) error {
		has = slices.Contains(h.images, image)
		return nil
	})
	return has
}
