#version 430
// Lamps with shadows, ambient occlusion and reflections. A compute shader, because data-centre
// GPUs run fragment shaders on a small part of the chip.
layout(local_size_x = 8, local_size_y = 8) in;
layout(rgba16, binding = 0) writeonly uniform image2D colour_range;
uniform sampler2DArray textures;
uniform sampler2D albedos, normals, depths;
uniform usampler2D voxels;
uniform mat4 clip_from_world, world_from_clip;
uniform vec3 eye, ambient, lamp_colour, daylight;
uniform vec4 lamps[4];     // position, and power
uniform vec4 voxel_grid;   // corner x, y, cell size, level height
uniform vec4 mood;         // occlusion, unevenness, patches of sun, the outdoors' texture

vec3 world(vec2 uv) {
    vec4 point = world_from_clip * vec4(vec3(uv, textureLod(depths, uv, 0.0).r) * 2.0 - 1.0, 1.0);
    return point.xyz / point.w;
}

vec2 screen(vec3 point) {
    vec4 clip = clip_from_world * vec4(point, 1.0);
    return clip.xy / max(clip.w, 1e-3) * 0.5 + 0.5;
}

float waves(vec3 p) {
    return sin(p.x + 1.7 * sin(0.6 * p.y + p.z)) * sin(p.y + 1.3 * sin(0.7 * p.x - 0.5 * p.z));
}

vec3 outdoors(vec3 ray) {
    vec2 uv = vec2(atan(ray.y, ray.x) * 0.955, -1.5 * ray.z);
    vec3 view = textureLod(textures, vec3(uv, mood.w), 1.0).rgb;
    return daylight * mix(view * view, vec3(0.8, 0.9, 1.0), smoothstep(-0.2, 0.5, ray.z));
}

// The share of a lamp that reaches a point, by marching through the building's voxels.
float unshadowed(vec3 point, vec3 toward, float jitter) {
    float light = 1.0;
    for (int i = 0; i < 20; i++) {
        vec3 p = point + toward * (float(i) + jitter) * (0.05 + 0.002 * float(i));
        if (p.z > 32.0 * voxel_grid.w) break;
        ivec2 cell = clamp(ivec2((p.xy - voxel_grid.xy) / voxel_grid.z), ivec2(0), textureSize(voxels, 0) - 1);
        uint column = texelFetch(voxels, cell, 0).r & ~1u;
        if (((column >> uint(max(p.z, 0.0) / voxel_grid.w)) & 1u) != 0u) light *= 0.3 + 0.015 * float(i);
    }
    return light;
}

float unoccluded(vec3 point, vec3 normal, vec2 uv, float jitter) {
    float blocked = 0.0, reach = min(0.45 / distance(point, eye), 0.25);
    for (int i = 0; i < 12; i++) {
        float turn = 2.4 * float(i) + 6.283 * jitter, part = (float(i) + 0.5 + jitter) / 12.0;
        vec3 to = world(clamp(uv + reach * part * part * vec2(cos(turn), sin(turn)), 0.001, 0.999)) - point;
        float apart = length(to) + 0.01;
        blocked += max(dot(to, normal) / apart - 0.12, 0.0) / (1.0 + 4.0 * apart * apart);
    }
    return exp(-mood.x * blocked / 12.0);
}

// What the mirrored ray meets among the surfaces on the screen.
vec3 reflection(vec3 point, vec3 ray, float jitter) {
    for (int i = 0; i < 20; i++) {
        float along = 0.04 * pow(1.3, float(i) + jitter);
        vec3 p = point + ray * along;
        vec2 uv = screen(p);
        if (uv != clamp(uv, 0.0, 1.0)) break;
        float behind = distance(p, eye) - distance(world(uv), eye);
        if (behind > 0.02 && behind < 0.1 + 0.5 * along) {
            vec3 albedo = textureLod(albedos, uv, 0.0).rgb;
            return albedo * albedo * (ambient + 3.0 * max(-textureLod(normals, uv, 0.0).w, 0.0));
        }
    }
    return 0.5 * ambient;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = textureSize(depths, 0);
    if (any(greaterThanEqual(pixel, size))) return;
    vec2 uv = (vec2(pixel) + 0.5) / vec2(size);
    vec3 point = world(uv), ray = normalize(point - eye);
    vec3 albedo = pow(texelFetch(albedos, pixel, 0).rgb, vec3(2.2));
    vec4 surface = texelFetch(normals, pixel, 0);
    vec3 normal = surface.xyz, colour;
    float jitter = fract(52.9829 * fract(dot(vec2(pixel), vec2(0.0671106, 0.0058372))));

    if (texelFetch(depths, pixel, 0).r == 1.0) {
        colour = outdoors(ray) * albedo;
    } else if (surface.w < 0.0) {
        colour = albedo * (0.3 * ambient - 3.0 * surface.w);
    } else {
        float gloss = surface.w, uneven = waves(0.8 * point);
        vec3 light = ambient * (1.0 + mood.y * uneven) * (1.0 + 0.22 * dot(normal, vec3(0.8, 0.4, 0.3)));
        vec3 highlight = vec3(0.0);
        for (int i = 0; i < 4; i++) {
            vec3 to = lamps[i].xyz - point, toward = normalize(to);
            float power = lamps[i].w * max(dot(normal, toward), 0.0) / (1.0 + dot(to, to));
            if (power < 0.02) continue;
            power *= unshadowed(point + 0.09 * normal, toward, jitter);
            light += power * lamp_colour;
            float aligned = max(dot(normal, normalize(toward - ray)), 0.0);
            highlight += power * lamp_colour * gloss * pow(aligned, 20.0 + 200.0 * gloss);
        }
        light += mood.z * daylight * smoothstep(0.55, 0.6, waves(1.3 * point.yxz + 2.0)) * max(uneven, 0.0);
        colour = albedo * light * unoccluded(point, normal, uv, jitter) + highlight;
        if (gloss > 0.1 && normal.z > 0.9) {
            float fresnel = 0.08 + 0.7 * pow(1.0 - abs(ray.z), 4.0);
            colour = mix(colour, reflection(point, reflect(ray, normal), jitter), gloss * fresnel);
        }
    }
    // Colour is gamma-coded with headroom, and the horizontal range is coded as its logarithm.
    float range = log(distance(point.xy, eye.xy) + 1e-3) / 10.0 + 0.5;
    imageStore(colour_range, pixel, vec4(pow(max(colour, 0.0) / 32.0, vec3(1.0 / 2.2)), range));
}
