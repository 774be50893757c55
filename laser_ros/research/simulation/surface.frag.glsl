#version 430
// Writes what each pixel sees. lighting.comp.glsl shades it.
uniform sampler2DArray textures;
uniform vec3 eye;
in vec3 v_position;
in vec3 v_normal;
in vec2 v_uv;
flat in vec4 v_paint;
flat in vec4 v_finish;
layout(location = 0) out vec4 albedo_opacity;
layout(location = 1) out vec4 normal_shine;

void main() {
    vec3 relative = v_position - eye;
    vec3 facet = normalize(cross(dFdx(relative), dFdy(relative)));
    facet *= -sign(dot(facet, relative));
    // A vertex normal counts only where it is close to the facet's, which keeps creases sharp.
    vec3 smoothed = v_normal * inversesqrt(dot(v_normal, v_normal) + 1e-6);
    float agreement = dot(smoothed, facet);
    vec3 normal = abs(agreement) > 0.85 ? smoothed * sign(agreement) : facet;

    vec3 size = abs(facet);
    vec2 planar = size.z > 0.7 ? v_position.xy : size.x > size.y + 0.01 ? v_position.yz : v_position.xz;
    vec2 uv = v_finish.x > 0.0 ? planar * vec2(1.0, -1.0) / v_finish.x : v_uv;
    // The bias stands in for anisotropic filtering, over which Mesa's software driver can stall.
    vec3 texel = texture(textures, vec3(uv, v_paint.w), -1.0).rgb;
    albedo_opacity = vec4(v_paint.rgb * (v_paint.w < 0.0 ? vec3(1.0) : texel), v_finish.w);
    // Shine is the gloss, or minus the glow.
    normal_shine = vec4(normal, v_finish.z > 0.0 ? -v_finish.z : v_finish.y);
}
